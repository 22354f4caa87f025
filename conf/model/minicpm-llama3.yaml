# The model of Jian (2024), who does not say which quantisation; model.file picks another.
backend: llama.cpp
name: openbmb/MiniCPM-Llama3-V-2_5-gguf
file: ggml-model-Q4_K_M.gguf
