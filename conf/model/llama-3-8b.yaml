# Gated: accept its licence on the hub, then run `hf auth login`. It needs about 17 GB.
name: meta-llama/Meta-Llama-3-8B-Instruct
dtype: bfloat16
