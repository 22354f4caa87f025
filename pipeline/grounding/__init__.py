"""Conversational grounding: does a model prefer the response that fits the dialogue?"""
