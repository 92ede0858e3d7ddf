/* Prints what the model makes of a prompt. A failure ends the program. */
#ifndef TRITON_RISCV_ANSWER_H
#define TRITON_RISCV_ANSWER_H

#include "programs/sessions.h"

#include <stdio.h>

/* Each token as it comes, and then the speed to standard error. `copy` gets the text too, unless it
 * is NULL. */
void print_answer(triton_riscv_session *session, triton_riscv_tokens prompt,
                  const triton_riscv_generation_config *config, bool as_ids, FILE *copy);

void print_scores(triton_riscv_session *session, triton_riscv_tokens text);
void print_tokens(triton_riscv_tokens tokens);

#endif
