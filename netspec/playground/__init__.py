"""The playground: one page, served from this computer or written as a static site."""
