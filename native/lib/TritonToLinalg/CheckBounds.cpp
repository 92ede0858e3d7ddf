// Has the runtime (abi.h) check the addresses of an access before any lane of it runs.
//
// The runtime takes the lowest active address, and gives the first one past that storage. So a
// block costs two reductions, and one more for each further storage that it reaches:
//
//   from = 0
//   do from = triton_riscv_check_access(least active address that is not below from) while from
#include "Lowering.h"

#include "triton-riscv/SourceLocation.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::trv {

/// The kernel's argument that `pointers` were computed from, or -1 if that is not plain.
static int64_t originOf(Value pointers) {
  while (true) {
    if (Operation *op = pointers.getDefiningOp()) {
      if (!isa<tt::AddPtrOp, tt::SplatOp, tt::BroadcastOp, tt::ExpandDimsOp, tt::ReshapeOp,
               tt::TransOp, tt::BitcastOp>(op))
        return -1;
      pointers = op->getOperand(0);
      continue;
    }
    auto argument = cast<BlockArgument>(pointers);
    Operation *owner = argument.getOwner()->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(owner); loop && loop.getTiedLoopInit(argument)) {
      pointers = loop.getTiedLoopInit(argument)->get();
      continue;
    }
    auto function = dyn_cast<tt::FuncOp>(owner);
    return function && function.isPublic() ? int64_t{argument.getArgNumber()} : -1;
  }
}

static std::string describeAccess(Lowering &b, Operation *op) {
  StringRef kind = isa<tt::LoadOp>(op) ? "a load" : isa<tt::StoreOp>(op) ? "a store" : "an atomic";
  FileLineColLoc source = findSourceLine(b.getLoc());
  if (!source)
    return kind.str();
  return llvm::formatv("{0}:{1}: {2}", source.getFilename().getValue(), source.getLine(), kind);
}

/// All ones if there is none.
static Value leastActiveAddress(Lowering &b, Value addresses, Value mask, Value from) {
  Value least = b.map({addresses, mask}, [&](ValueRange in) {
    Value address = b.minimum(in[0], b.i64(-2), /*isSigned=*/false);
    Value counts = b.bitAnd(in[1], b.compare(arith::CmpIPredicate::uge, address, from));
    return b.select(counts, address, b.i64(-1));
  });
  while (!shapeOf(least).empty() && !least.getDefiningOp<linalg::FillOp>())
    least = b.reduce<arith::MinUIOp>(least, static_cast<int64_t>(shapeOf(least).size()) - 1);
  return b.unsplat(least);
}

void checkBounds(Lowering &b, Operation *op) {
  Value mask;
  bool isAccess =
      llvm::TypeSwitch<Operation *, bool>(op)
          .Case<tt::LoadOp, tt::StoreOp, tt::AtomicLoadOp, tt::AtomicStoreOp, tt::AtomicRMWOp>(
              [&](auto access) {
                mask = access.getMask();
                return true;
              })
          .Default([](Operation *other) { return isa<tt::AtomicCASOp, tt::AtomicPollOp>(other); });
  if (!isAccess)
    return;
  Value pointers = op->getOperand(0);
  Type element = lowerType(cast<tt::PointerType>(getElementTypeOrSelf(pointers)).getPointee());
  b.doWhile(b.i64(0), [&](ValueRange from) {
    Value address = leastActiveAddress(b, b[pointers], b.maskOr(mask), from.front());
    Values arguments = textAndProgram(b, describeAccess(b, op));
    arguments.append({b.storages, address, b.i64(bytesOf(element)), b.i64(originOf(pointers))});
    auto type = LLVM::LLVMFunctionType::get(b.getI64Type(), llvm::to_vector(TypeRange(arguments)));
    Value next = b.call("triton_riscv_check_access", type, arguments);
    return Values{b.compare(arith::CmpIPredicate::ne, next, b.i64(0)), next};
  });
}

} // namespace mlir::trv
