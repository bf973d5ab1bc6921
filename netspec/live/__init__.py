"""What the playground, the language server and notebooks share: a spec that is still being typed."""
