"""What is exported.

| Module | Job |
|---|---|
| `module` | Any PyTorch module, with the program `run` |
| `choice` | Which of the tasks below a pretrained model has |
| `embedding`, `classification`, `transcription`, `generation` | Each task, with its program |
| `pretrained` | What those share: reading a model, and the options |
"""
