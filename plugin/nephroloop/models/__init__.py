"""Networks, the model file and its card, and the CPU and GPU runtimes."""
