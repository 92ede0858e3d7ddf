"""A whole model as a folder for a board: a C library, its weights and static programs.

Each of these imports only those below it.

| Module | Job |
|---|---|
| `tasks` | What is exported: any module, or a pretrained model for its task |
| `folder`, `on_board` | Builds the folder; runs its programs over ssh |
| `tokenizer` | Tokenisers and chat templates as C tables |
| `ownership`, `machine`, `c_libraries` | What may be replaced; the C compiler; others' C |
| `codegen` | A plan as C |
| `plan` | From the model IR to addresses: liveness, memory planning and the weights file |
| `files` | The names of the files |
"""
