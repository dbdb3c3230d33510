"""The starter's IFTA and Cortex layers. See docs/starter-model.md."""
