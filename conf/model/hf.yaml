# Any transformers model: model=hf model.name=HUB_ID_OR_FOLDER
name: null
