"""What the tasks share: a model from Hugging Face or a GGUF file, and the options of its export."""
