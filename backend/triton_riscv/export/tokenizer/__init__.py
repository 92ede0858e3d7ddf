"""A Hugging Face tokeniser and its chat template, as tables for backend/runtime/text. No torch.

`pipeline` describes the tokeniser, with `added_tokens`, `normalizer`, `regex` for its
pre-tokenisers, and `vocabulary` or `lexicon`. `chat` describes the template, which `template`
compiles. `tables` and `unicode` serve all.
"""
