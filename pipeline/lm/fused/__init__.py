"""Our own forward pass for the Llama family on x86 processors, built for token trees."""
