"""The starter's IFTA and Cortex layers. See docs/explanation/starter-model.md."""
