"""A language model, with or without an encoder, as a library, `generate` and `serve`.

`export` and `network` take these steps.

| Step | Modules |
|---|---|
| Put a KV cache in the model | `kv_cache`, `encoder_decoder`, `masks`, `rotary` |
| Check it against the model itself | `self_check`, `limits` |
| Quantise it | `quantisation` |
| Trace it | `tracing` |
| Describe it to the C session | `description`, `generation_config` |
"""
