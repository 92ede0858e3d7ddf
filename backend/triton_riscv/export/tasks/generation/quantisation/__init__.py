"""Quantises a language model before it is traced, where that needs more than each matrix alone.

| Step | Modules |
|---|---|
| All steps, in order | `pipeline` |
| Keep what a GGUF file has rounded already | `kept_blocks` |
| Get text, and find what the model is sensitive to | `calibration_text`, `sensitivity` |
| Round the linear layers | `calibrated`, `gptq` |
| Bound the logits with few bits | `output_layer` |
| The modules that hold the results | `layers` |
"""
