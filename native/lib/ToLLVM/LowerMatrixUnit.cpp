// LLVM has no intrinsic for SpacemiT's vmadot, and before 22 not even its name. So a block of
// products is one piece of assembly, which owns all the vector registers:
//
//   v0 to v3     the left factor's two tiles, for this slice and for the next
//   v4 to v11    the right factor's four, likewise
//   v12 to v15   where each pair of sums goes
//   v16 to v31   the sums, two registers for each of eight tiles
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/ToLLVM/Passes.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::trv {
#define GEN_PASS_DEF_LOWERMATRIXUNIT
#include "triton-riscv/ToLLVM/Passes.h.inc"

namespace {

constexpr int kRowTiles = MatrixProductOp::kRowTiles, kColumnTiles = MatrixProductOp::kColumnTiles;
constexpr int kFirstRight = 4, kFirstSum = 16, kRegisters = 32, kLineBytes = 64;

/// A piece of assembly, which may change all vector registers and the scalar ones that it names.
class Assembly {
public:
  explicit Assembly(Operation *op) : b(op->getLoc(), op) {}

  template <typename... Arguments>
  void emit(const char *format, Arguments &&...arguments) {
    text += llvm::formatv(format, std::forward<Arguments>(arguments)...).str() + "\n";
  }

  /// The name of a register that holds it.
  std::string input(Value value) {
    size_t place = llvm::find(inputs, value) - inputs.begin();
    if (place == inputs.size())
      inputs.push_back(value);
    return "$" + std::to_string(place);
  }

  /// `spare` is a register that it may change.
  void add(const std::string &sum, const std::string &base, int64_t number, const char *spare) {
    if (llvm::isInt<12>(number))
      return emit("addi {0}, {1}, {2}", sum, base, number);
    emit("li {0}, {1}", spare, number);
    emit("add {0}, {1}, {2}", sum, base, spare);
  }

  void build(ArrayRef<int> changed) {
    std::string constraints;
    for (size_t count = inputs.size(); count; --count)
      constraints += "r,";
    for (int number = 0; number < kRegisters; ++number)
      constraints += "~{v" + std::to_string(number) + "},";
    for (int number : changed)
      constraints += "~{x" + std::to_string(number) + "},";
    constraints += "~{vl},~{vtype},~{memory}";
    LLVM::InlineAsmOp::create(b, TypeRange(), inputs,
                              {b.getNamedAttr("asm_string", b.getStringAttr(text)),
                               b.getNamedAttr("constraints", b.getStringAttr(constraints)),
                               b.getNamedAttr("has_side_effects", b.getUnitAttr())});
  }

protected:
  ImplicitLocOpBuilder b;

private:
  SmallVector<Value> inputs;
  std::string text;
};

/// t0 and t4 point at the left factor's two tiles, and t1 and t2 at the halves of the right one's
/// slice. t3 counts turns. t6, and from a0 on each register points at a line to prefetch.
class ProductWriter : Assembly {
public:
  explicit ProductWriter(MatrixProductOp op)
      : Assembly(op), op(op), tileBytes(2 * op.getSide() * op.getSide()) {}

  void write() {
    SmallVector<int> changed{5, 6, 7, 28, 29, 30, 31};
    for (size_t number = 0; number < op.getAhead().size() / 2; ++number) {
      emit("mv a{0}, {1}", number, input(op.getAhead()[2 * number]));
      changed.push_back(10 + int(number));
    }
    size_t passes = std::max(op.getLeft().size(), op.getRight().size());
    for (size_t pass = 0; pass < passes; ++pass)
      writePass(pass);
    writeAdditions();
    writeStores();
    build(changed);
  }

private:
  std::string flag(Value condition) {
    return input(arith::ExtUIOp::create(b, b.getI64Type(), condition));
  }

  /// Loads or stores the registers from `first` on as they are, in the block's next `rows` rows
  /// from t0 on.
  void writeRows(const char *format, int first, uint64_t rows) {
    uint64_t each = (kRegisters - kFirstSum) / (kRowTiles * op.getSide());
    for (uint64_t row = 0; row < rows; ++row) {
      emit(format, each, first + (row * each));
      add("t0", "t0", int64_t(op.getSumStride() / op.getSide()), "t5");
    }
  }

  void writeAdditions() {
    emit("beqz {0}, 3f", flag(op.getAdds()));
    emit("mv t0, {0}", input(op.getSums()));
    if (!op.getPauses())
      emit("vl4re32.v v12, ({0})", input(op.getPlaces()));
    for (int first : {kFirstSum, kFirstSum + 8}) {
      if (op.getPauses()) {
        writeRows("vl{0}re32.v v{1}, (t0)", 0, op.getSide());
      } else {
        emit("vsetvli t3, zero, e64, m8, ta, ma");
        emit("vluxei32.v v0, (t0), v12");
        add("t0", "t0", int64_t(op.getSumStride()), "t5");
      }
      emit("vsetvli t3, zero, e32, m8, ta, ma");
      emit("vadd.vv v{0}, v{0}, v0", first);
    }
    emit("3:");
  }

  void writeStores() {
    emit("mv t0, {0}", input(op.getSums()));
    if (op.getPauses()) {
      emit("beqz {0}, 7f", flag(op.getPauses()));
      writeRows("vs{0}r.v v{1}, (t0)", kFirstSum, kRowTiles * op.getSide());
      emit("j 8f\n7:");
    }
    emit("vl4re32.v v12, ({0})", input(op.getPlaces()));
    emit("vsetvli t3, zero, e64, m8, ta, ma");
    emit("vsuxei32.v v16, (t0), v12");
    add("t0", "t0", int64_t(op.getSumStride()), "t5");
    emit("vsuxei32.v v24, (t0), v12");
    emit("8:");
  }

  /// In the first turns, one for each row of the block.
  void writePrefetches() {
    Value rows = arith::ConstantOp::create(b, b.getI64IntegerAttr(kRowTiles * op.getSide()));
    emit("blt t3, {0}, 4f", input(arith::SubIOp::create(b, op.getTurns(), rows)));
    for (size_t number = 0; number < op.getAhead().size() / 2; ++number) {
      emit("prefetch.r 0(a{0})", number);
      std::string name = "a" + std::to_string(number);
      Value stride = op.getAhead()[(2 * number) + 1];
      if (std::optional<int64_t> known = getConstantIntValue(stride))
        add(name, name, *known, "t5");
      else
        emit("add {0}, {0}, {1}", name, input(stride));
    }
    emit("4:");
  }

  /// So many registers, and then the lines that a later slice has there.
  void writeLoad(int first, int registers, int pointer, uint64_t stride, bool prefetches) {
    // A prefetch reaches 2047 bytes at most, in steps of 32.
    uint64_t distance = std::min<uint64_t>(6 * stride, 2048 - (registers * tileBytes));
    emit("vl{0}re8.v v{1}, (t{2})", registers, first, pointer);
    for (uint64_t at = 0; prefetches && at < registers * tileBytes; at += kLineBytes)
      emit("prefetch.r {0}(t{1})", distance + at, pointer);
    add("t" + std::to_string(pointer), "t" + std::to_string(pointer), int64_t(stride), "t5");
  }

  /// One pair of registers of the three that a slice has.
  void writePair(int set, int pair) {
    if (pair)
      return writeLoad(kFirstRight + (set * kColumnTiles) + (2 * (pair - 1)), 2, pair,
                       op.getRightStride(), /*prefetches=*/true);
    if (op.getTileStride() == tileBytes)
      return writeLoad(set * kRowTiles, 2, 0, op.getLeftStride(), /*prefetches=*/false);
    for (int tile : {0, 1})
      writeLoad((set * kRowTiles) + tile, 1, 4 * tile, op.getLeftStride(), /*prefetches=*/false);
  }

  /// The loads of the next slice go between the products, as the core issues in order.
  void writeSlice(int set, unsigned signs) {
    for (int tile = 0; tile < kRowTiles * kColumnTiles; ++tile) {
      if (tile % 3 == 0)
        writePair(!set, tile / 3);
      // The opcode custom-1, the signs, and vmadot's own bits.
      emit(".insn r 0x2b, {0}, 0x71, v{1}, v{2}, v{3}", signs, kFirstSum + (2 * tile),
           (set * kRowTiles) + (tile / kColumnTiles),
           kFirstRight + (set * kColumnTiles) + (tile % kColumnTiles));
    }
  }

  /// The first pass takes the high plane. Only that can have a sign.
  void writePass(size_t pass) {
    auto hasSign = [&](ValueRange planes, bool isSigned) {
      return unsigned(isSigned && (pass == 0 || planes.size() == 1));
    };
    unsigned signs = (2 * hasSign(op.getLeft(), op.getLeftSigned())) +
                     hasSign(op.getRight(), op.getRightSigned());
    emit("mv t0, {0}", input(pass ? op.getLeft().back() : op.getLeft().front()));
    add("t4", "t0", int64_t(op.getTileStride()), "t5");
    emit("mv t1, {0}", input(pass ? op.getRight().back() : op.getRight().front()));
    emit("addi t2, t1, {0}", 2 * tileBytes);
    for (int pair = 0; pair < 3; ++pair)
      writePair(0, pair);
    emit("vsetvli t3, zero, e32, m8, ta, ma");
    emit("li t3, {0}", pass ? 1 << 8 : 0); // Both vector units multiply, but only one shifts.
    for (int first : {kFirstSum, kFirstSum + 8})
      emit("vmul.vx v{0}, v{0}, t3", first);
    emit("vsetvli t3, zero, e8, m1, ta, ma");
    emit("mv t3, {0}", input(op.getTurns()));
    bool fetchesNext = pass < op.getNext().size();
    if (fetchesNext)
      emit("mv t6, {0}", input(op.getNext()[pass]));
    emit("2:");
    writeSlice(0, signs);
    emit("addi t3, t3, -1");
    if (!pass && !op.getAhead().empty())
      writePrefetches();
    writeSlice(1, signs);
    for (uint64_t at = 0; fetchesNext && at < op.getNextStride(); at += kLineBytes)
      emit("prefetch.r {0}(t6)", at);
    if (fetchesNext)
      add("t6", "t6", int64_t(op.getNextStride()), "t5");
    emit("bnez t3, 2b");
  }

  MatrixProductOp op;
  uint64_t tileBytes;
};

void lower(MatrixProductOp op) {
  ProductWriter(op).write();
  op.erase();
}

/// The lines are loaded by their elements, as they need not be aligned for words.
void lower(WeaveLinesOp op) {
  Assembly code(op);
  bool splits = op.getPlanes().size() == 2;
  code.emit("vsetvli zero, {0}, e8, m2, ta, ma", code.input(op.getCount()));
  for (auto [number, line] : llvm::enumerate(op.getLines())) {
    if (!splits) {
      code.emit("vle8.v v{0}, ({1})", 2 * number, code.input(line));
      continue;
    }
    code.emit("vle16.v v{0}, ({1})", 16 + (4 * number), code.input(line));
    code.emit("vnsrl.wi v{0}, v{1}, 8", 2 * number, 16 + (4 * number));
  }
  code.emit("addi t0, {0}, 7", code.input(op.getCount()));
  code.emit("srli t0, t0, 3");
  for (auto [plane, address] : llvm::enumerate(op.getPlanes())) {
    if (plane)
      code.emit("vsetvli zero, {0}, e8, m2, ta, ma", code.input(op.getCount()));
    for (size_t number = 0; plane && number < op.getLines().size(); ++number)
      code.emit("vnsrl.wi v{0}, v{1}, 0", 8 + (2 * number), 16 + (4 * number));
    code.emit("vsetvli zero, t0, e64, m2, ta, ma");
    code.emit("vsseg4e64.v v{0}, ({1})", 8 * plane, code.input(address));
  }
  code.build({5});
  op.erase();
}

void lower(HasMatrixUnitOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value bits = arith::ConstantOp::create(b, op.getVectorBitsAttr());
  op.replaceAllUsesWith(callRuntime(b, "triton_riscv_has_matrix_unit", b.getI1Type(), bits));
  op.erase();
}

struct LowerMatrixUnit : impl::LowerMatrixUnitBase<LowerMatrixUnit> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (auto product = dyn_cast<MatrixProductOp>(op))
        lower(product);
      else if (auto weave = dyn_cast<WeaveLinesOp>(op))
        lower(weave);
      else if (auto question = dyn_cast<HasMatrixUnitOp>(op))
        lower(question);
    });
  }
};

} // namespace
} // namespace mlir::trv
