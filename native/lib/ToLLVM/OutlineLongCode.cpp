#include "Builder/Builder.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/ToLLVM/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_OUTLINELONGCODE
#include "triton-riscv/ToLLVM/Passes.h.inc"

namespace {

/// Consecutive operations of one block, and the values that cross their bounds.
struct Piece {
  explicit Piece(ArrayRef<Operation *> operations) : operations(operations) {
    DenseSet<Operation *> members(operations.begin(), operations.end());
    Block *block = operations.front()->getBlock();
    for (Operation *op : operations) {
      for (Value input : inputsOf(op))
        if (!members.contains(input.getDefiningOp()))
          (matchPattern(input, m_Constant()) ? constants : inputs).insert(input);
      auto isOutside = [&](Operation *user) {
        return !members.contains(block->findAncestorOpInBlock(*user));
      };
      for (Value result : op->getResults())
        if (llvm::any_of(result.getUsers(), isOutside))
          (isa<VectorType>(result.getType()) ? vectors : outputs).push_back(result);
    }
  }

  ArrayRef<Operation *> operations;
  SetVector<Value> inputs, constants;
  /// Vectors leave through memory, as LLVM cannot return a scalable one beside other values.
  SmallVector<Value> outputs, vectors;
};

class Outliner {
public:
  Outliner(func::FuncOp kernel, unsigned longest, unsigned piece)
      : kernel(kernel), last(kernel), longest(longest), piece(piece) {}

  /// Returns the operations that are left in `op`, itself included.
  unsigned shorten(Operation *op) {
    unsigned size = 1;
    for (Region &region : op->getRegions())
      for (Block &block : region)
        size += shorten(block);
    return size;
  }

private:
  unsigned shorten(Block &block) {
    SmallVector<Operation *> operations;
    SmallVector<unsigned> sizes;
    unsigned total = 0;
    // Constants stay, and each piece gets copies of its own.
    for (Operation &op : block.without_terminator())
      if (!op.hasTrait<OpTrait::ConstantLike>()) {
        operations.push_back(&op);
        total += sizes.emplace_back(shorten(&op));
      }
    if (total <= longest)
      return total;

    size_t begin = 0;
    unsigned size = 0;
    for (size_t end = 1; end <= operations.size(); ++end) {
      size += sizes[end - 1];
      if (size < piece && end < operations.size())
        continue;
      outline(Piece(ArrayRef(operations).slice(begin, end - begin)));
      total -= size - 1;
      begin = end;
      size = 0;
    }
    return total;
  }

  func::FuncOp declare(TypeRange inputs, TypeRange outputs) {
    OpBuilder builder(kernel.getContext());
    builder.setInsertionPointAfter(last);
    last = func::FuncOp::create(builder, kernel.getLoc(),
                                (kernel.getName() + ".part" + Twine(count++)).str(),
                                builder.getFunctionType(inputs, outputs));
    last.setPrivate();
    last->setAttr("llvm.linkage", builder.getAttr<LLVM::LinkageAttr>(LLVM::Linkage::Internal));
    return last;
  }

  void outline(const Piece &piece) {
    Builder b(piece.operations.front());
    Values arguments(piece.inputs.begin(), piece.inputs.end());
    for (Value vector : piece.vectors)
      arguments.push_back(LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                                 vector.getType(), b.i64(1)));
    func::FuncOp part =
        declare(TypeRange(ValueRange(arguments)), TypeRange(ValueRange(piece.outputs)));
    Values results = func::CallOp::create(b, part, arguments).getResults();
    for (auto [vector, slot] :
         llvm::zip(piece.vectors, llvm::drop_begin(arguments, piece.inputs.size())))
      results.push_back(LLVM::LoadOp::create(b, vector.getType(), slot));

    Block *body = part.addEntryBlock();
    b.setInsertionPointToEnd(body);
    DenseMap<Value, Value> inside;
    for (auto [argument, parameter] : llvm::zip_equal(arguments, body->getArguments()))
      inside[argument] = parameter;
    for (Value constant : piece.constants)
      inside[constant] = b.clone(*constant.getDefiningOp())->getResult(0);
    for (Operation *op : piece.operations)
      op->moveBefore(body, body->end());
    body->walk([&](Operation *op) {
      for (OpOperand &operand : op->getOpOperands())
        if (Value own = inside.lookup(operand.get()))
          operand.set(own);
    });

    Values leaving = piece.outputs;
    leaving.append(piece.vectors);
    for (auto [output, result] : llvm::zip_equal(leaving, results))
      output.replaceUsesWithIf(result,
                               [&](OpOperand &use) { return !part->isAncestor(use.getOwner()); });
    for (auto [vector, slot] :
         llvm::zip(piece.vectors, body->getArguments().drop_front(piece.inputs.size())))
      LLVM::StoreOp::create(b, vector, slot);
    func::ReturnOp::create(b, piece.outputs);
  }

  func::FuncOp kernel, last;
  unsigned longest, piece, count = 0;
};

struct OutlineLongCode : impl::OutlineLongCodeBase<OutlineLongCode> {
  using Base::Base;

  void runOnOperation() override {
    for (func::FuncOp kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      Outliner(kernel, longest, piece).shorten(kernel);
  }
};

} // namespace
} // namespace mlir::trv
