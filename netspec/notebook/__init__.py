"""The `%%netspec` cell magic, for IPython and Jupyter."""
