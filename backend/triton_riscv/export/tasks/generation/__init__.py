"""A causal language model from Hugging Face, as a library that generates text, and `generate`.

`export` and `network` take these steps.

| Step | Modules |
|---|---|
| Refuse early, and load | `model_path`, `source`, `checkpoint`, `gguf_file` |
| Put a KV cache in the model | `kv_cache`, `masks`, `rotary` |
| Check it against the model itself | `self_check`, `limits` |
| Quantise it | `quantisation` |
| Trace it | `tracing` |
| Describe it to the C session | `description`, `generation_config` |
"""
