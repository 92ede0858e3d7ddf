#include "Lowering.h"

#include "llvm/ADT/StringSwitch.h"

namespace mlir::trv {

using LLVM::AtomicBinOp;
using LLVM::AtomicOrdering;

static Type pointeeOf(Value pointers) {
  return lowerType(cast<tt::PointerType>(getElementTypeOrSelf(pointers)).getPointee());
}

static bool arePointers(Value values) { return isa<tt::PointerType>(getElementTypeOrSelf(values)); }

/// The lowered `values`, as memory holds them.
static Value inMemory(Lowering &b, Value values) {
  return arePointers(values) ? translateAddresses(b, b[values], AddressSpace::Host) : b[values];
}

static Values lower(Lowering &b, tt::LoadOp op) {
  Value other = op.getOther() ? inMemory(b, op.getOther()) : b.zero(pointeeOf(op.getPtr()));
  auto body = [&](ValueRange in) {
    return Values{LoadOp::create(b, in[2].getType(), in[0], in[1], in[2], op.getIsVolatile(),
                                 /*scratch=*/false, /*plainSum=*/false)};
  };
  Values loaded =
      b.elementwise({b[op.getPtr()], b.maskOr(op.getMask()), other}, body, /*pure=*/false);
  if (arePointers(op.getResult()))
    return {translateAddresses(b, loaded.front(), AddressSpace::Board)};
  return loaded;
}

static Values lower(Lowering &b, tt::StoreOp op) {
  auto body = [&](ValueRange in) {
    StoreOp::create(b, in[1], in[0], in[2], /*scratch=*/false);
    return Values();
  };
  return b.elementwise({b[op.getPtr()], inMemory(b, op.getValue()), b.maskOr(op.getMask())}, body,
                       /*pure=*/false);
}

namespace {

/// Atomic accesses to one element. They move its bits, as an integer of whole bytes.
class Cell {
public:
  Cell(Lowering &b, Value address, Type type, StringRef semantics)
      : b(b), type(type), bytes(llvm::divideCeil(type.getIntOrFloatBitWidth(), 8)),
        address(address),
        ordering(*LLVM::symbolizeAtomicOrdering(semantics == "relaxed" ? "monotonic" : semantics)) {
  }

  Value load() { return decode(loadBits(orderingOfRead(ordering))); }

  void store(Value value) {
    LLVM::StoreOp::create(b, encode(value), pointer(), bytes, false, false, false,
                          ordering == AtomicOrdering::monotonic ? ordering
                                                                : AtomicOrdering::release);
  }

  Value update(AtomicBinOp kind, Value value) {
    StringRef name = LLVM::stringifyAtomicBinOp(kind);
    StringRef order = LLVM::stringifyAtomicOrdering(ordering);
    if (kind != AtomicBinOp::fadd)
      return decode(
          AtomicRmwOp::create(b, b.getIntegerType(8 * bytes), address, encode(value), name, order));
    if (bytes >= 4 || !isa<FloatType>(type))
      return AtomicRmwOp::create(b, type, address, value, name, order);
    // Narrow floats may be emulated, so their sum must stay an arith operation.
    auto update = AtomicUpdateOp::create(b, b.getIntegerType(8 * bytes), address, order);
    b.fill(update.getRegion(), update.getType(), [&](ValueRange seen) {
      return Values{encode(arith::AddFOp::create(b, decode(seen[0]), value))};
    });
    return decode(update);
  }

  Value swap(Value expected, Value value) {
    Value cell = pointer(), wanted = encode(expected);
    Value both = LLVM::AtomicCmpXchgOp::create(b, cell, wanted, encode(value), ordering,
                                               orderingOfRead(ordering));
    return decode(LLVM::ExtractValueOp::create(b, both, ArrayRef<int64_t>{0}));
  }

  /// Runs `step` on its own last value until it says that it is done.
  Value repeat(Value first, function_ref<std::pair<Value, Value>(Value)> step) {
    auto iteration = [&](ValueRange in) {
      auto [next, done] = step(in[0]);
      return Values{arith::XOrIOp::create(b, done, b.boolean(true)), next};
    };
    return b.doWhile(first, iteration).front();
  }

private:
  Value pointer() {
    return LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(), address);
  }

  Value encode(Value value) {
    return b.convert(b.bitsOf(value), b.getIntegerType(8 * bytes), /*isSigned=*/false);
  }

  Value decode(Value bits) {
    return b.bitcast(b.convert(bits, b.getIntegerType(type.getIntOrFloatBitWidth())), type);
  }

  Value loadBits(AtomicOrdering order) {
    return LLVM::LoadOp::create(b, b.getIntegerType(8 * bytes), pointer(), bytes, false, false,
                                false, false, order);
  }

  Lowering &b;
  Type type;
  unsigned bytes;
  Value address;
  AtomicOrdering ordering;
};

} // namespace

/// Runs `access` on each cell that `mask` selects, with the elements of `values`. Others give zero.
static Values forEachCell(Lowering &b, Operation *op, StringRef semantics, Value mask,
                          ValueRange values, function_ref<Value(Cell &, ValueRange)> access) {
  Value pointers = op->getOperand(0);
  Values operands{b[pointers], b.maskOr(mask)};
  for (Value value : values)
    operands.push_back(b[value]);
  bool used = !op->use_empty();
  auto body = [&](ValueRange in) {
    auto selected = [&] {
      Cell cell(b, in[0], pointeeOf(pointers), semantics);
      Value result = access(cell, in.drop_front(2));
      return used ? Values{result} : Values();
    };
    return b.branch(in[1], selected,
                    [&] { return used ? Values{b.zero(pointeeOf(pointers))} : Values(); });
  };
  return b.elementwise(operands, body, /*pure=*/false);
}

static Values lower(Lowering &b, tt::AtomicLoadOp op) {
  return forEachCell(b, op, op.getSem(), op.getMask(), {},
                     [](Cell &cell, ValueRange) { return cell.load(); });
}

static Values lower(Lowering &b, tt::AtomicStoreOp op) {
  return forEachCell(b, op, op.getSem(), op.getMask(), op.getValue(),
                     [](Cell &cell, ValueRange in) {
                       cell.store(in[0]);
                       return Value();
                     });
}

static Values lower(Lowering &b, tt::AtomicRMWOp op) {
  auto kind = llvm::StringSwitch<AtomicBinOp>(op.getKind())
                  .Case("and", AtomicBinOp::_and)
                  .Case("or", AtomicBinOp::_or)
                  .Case("xor", AtomicBinOp::_xor)
                  .Case("add", AtomicBinOp::add)
                  .Case("fadd", AtomicBinOp::fadd)
                  .Case("max", AtomicBinOp::max)
                  .Case("min", AtomicBinOp::min)
                  .Case("umax", AtomicBinOp::umax)
                  .Case("umin", AtomicBinOp::umin)
                  .Default(AtomicBinOp::xchg);
  return forEachCell(b, op, op.getSem(), op.getMask(), op.getValue(),
                     [&](Cell &cell, ValueRange in) { return cell.update(kind, in[0]); });
}

static Values lower(Lowering &b, tt::AtomicCASOp op) {
  return forEachCell(b, op, op.getSem(), nullptr, {op.getExpected(), op.getValue()},
                     [](Cell &cell, ValueRange in) { return cell.swap(in[0], in[1]); });
}

/// All elements share the one time budget, and each is read at least once.
static Values lower(Lowering &b, tt::AtomicPollOp op) {
  auto now = [&] {
    return b.call("triton_riscv_nanoseconds", LLVM::LLVMFunctionType::get(b.getI64Type(), {}), {});
  };
  Value start = op.getTimeout() ? now() : Value();
  auto poll = [&](Cell &cell, ValueRange in) {
    return cell.repeat(b.zero(b.getI1Type()), [&](Value) {
      Value found = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, cell.load(), in[0]);
      auto wait = [&] {
        auto type = LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), {});
        b.call("triton_riscv_wait", type, {});
        return Values();
      };
      b.branch(found, [] { return Values(); }, wait);
      if (!start)
        return std::pair(found, found);
      Value late = arith::CmpIOp::create(
          b, arith::CmpIPredicate::uge, arith::SubIOp::create(b, now(), start), b[op.getTimeout()]);
      return std::pair<Value, Value>(found, arith::OrIOp::create(b, found, late));
    });
  };
  return forEachCell(b, op, op.getSem(), nullptr, op.getExpected(), poll);
}

std::optional<Values> lowerMemory(Lowering &b, Operation *op) {
  return dispatch<tt::LoadOp, tt::StoreOp, tt::AtomicLoadOp, tt::AtomicStoreOp, tt::AtomicRMWOp,
                  tt::AtomicCASOp, tt::AtomicPollOp>(op,
                                                     [&](auto typed) { return lower(b, typed); });
}

} // namespace mlir::trv
