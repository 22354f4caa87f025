# Any GGUF file: model=gguf model.path=FILE, or model=gguf model.name=HUB_REPO model.file=FILE
backend: llama.cpp
