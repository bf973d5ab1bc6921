"""The language server. `server.py` speaks the protocol, and the other modules answer its questions."""
