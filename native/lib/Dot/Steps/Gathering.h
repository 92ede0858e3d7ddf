// The kernel's own loop around a dot, whose steps can be gathered and multiplied as one.
#ifndef TRITON_RISCV_DOT_STEPS_GATHERING_H
#define TRITON_RISCV_DOT_STEPS_GATHERING_H

#include "Builder/Builder.h"

namespace mlir::trv {

/// The kernel's own loop, if all that it does with the dot's result is to start the dot's next run
/// from it.
scf::ForOp accumulatingLoop(DotOp dot);

/// Where such a dot keeps its sums.
BufferOp sumsOf(DotOp dot);

/// The nest in front of that loop which clears the dot's sums, if that is all that it does, and if
/// nothing else writes them or reads them before the loop.
LoopOp clearingNest(DotOp dot, scf::ForOp loop);

/// Whether a load of one step gives the same in a later one: `loop` writes only the arena, and
/// waits for no other program.
bool leavesMemoryAlone(scf::ForOp loop);

Value isLastStep(Builder &b, scf::ForOp loop);

/// How many steps have been gathered, and how many elements of the sum they have.
struct Gathered {
  Value steps, depth;
  /// Whether this is the loop's last step; null if there is no such loop.
  Value isLast;
};

/// `take` puts the `count` elements of this step behind those of the ones before. `multiply` gets
/// all once there are `most` steps, after the last, and after one in which `isDue` holds.
void gatherSteps(Builder &b, scf::ForOp loop, Value count, int64_t most,
                 function_ref<void(Gathered before)> take, function_ref<void(Gathered)> multiply,
                 Value isDue = nullptr);

} // namespace mlir::trv

#endif
