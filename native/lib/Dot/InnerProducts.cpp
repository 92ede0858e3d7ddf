#include "Dot/Steps/Replay.h"

#include <numeric>

namespace mlir::trv {
namespace {

OperationName plusOf(Type type) {
  return {isa<FloatType>(type) ? arith::AddFOp::getOperationName()
                               : arith::AddIOp::getOperationName(),
          type.getContext()};
}

/// Takes each line of the right factor through many steps of the kernel's loop, so that memory is
/// read in long runs. Each sum still gains its steps in order.
class LongLines {
public:
  LongLines(Builder &b, Builder &before, const Product &product, int64_t rows, int64_t steps,
            const CostModel &cpu)
      : b(b), product(product), left(product.left), right(product.right), type(product.sumType()),
        plus(plusOf(type)), depth(product.depth()), steps(steps), cpu(cpu),
        width(cpu.widthOfInnerProduct(depth, 8 * bytesOf(type))),
        lanes(std::min(cpu.tunedLanes(width), depth)),
        streams(std::gcd(right.extent, CostModel::kLinesAtOnce)),
        replay(before, product, right, steps, /*numbers=*/1) {
    left.extent = std::min(left.extent, rows);
    packed.emplace(before, left, 1, steps * depth, /*linesWhole=*/true);
  }

  /// A step is whole vectors that no mask reaches, and a rest. One with a rest is the last to be
  /// gathered.
  void run() {
    count = product.neededDepth(b, 1);
    Value steady = b.minimum(right.unmasked, count, false);
    Value unit = b.i64(isWrittenOut() ? depth : lanes);
    covered = b.mul(b.quotient(steady, unit), unit);
    auto take = [&](Gathered before) {
      packed->fill(b, count, depth, before.depth);
      replay.record(b, before.steps, b.quotient(covered, b.i64(lanes)));
    };
    Value isShort = b.compare(arith::CmpIPredicate::ne, covered, b.i64(depth));
    gatherSteps(
        b, product.steps, b.i64(depth), steps, take, [&](Gathered all) { multiply(all.steps); },
        isShort);
  }

private:
  /// A line of the right factor, and the address of its sum.
  struct Line {
    Value number, sum;
  };

  bool isWrittenOut() const { return depth <= CostModel::kFewStrips * lanes; }
  Value leftAt(Value row, Value step, Value k) {
    return packed->reach()(b, b.i64(0), row, b.add(b.mul(step, b.i64(depth)), k));
  }

  void multiply(Value gathered) {
    Value batch = b.i64(0), last = b.sub(gathered, b.i64(1));
    Value sums = BufferOp::create(b, b.getI64Type(), left.extent * right.extent * bytesOf(type));
    auto sumOf = [&](Value row, Value column) {
      Value position = b.add(b.mul(row, b.i64(right.extent)), column);
      return b.add(sums, b.mul(position, b.i64(bytesOf(type))));
    };
    auto forSums = [&](function_ref<void(ValueRange)> body) {
      b.nest({left.extent, right.extent}, {left.live, right.live}, LoopFacts().inAnyOrder(), body);
    };
    forSums([&](ValueRange at) {
      b.storeScratch(product.initial(b, batch, at[0], at[1]), sumOf(at[0], at[1]));
    });

    // Each stream takes a part of the lines. Those past the last repeat it, into unused sums.
    Value length = b.quotientUp(right.live, b.i64(streams));
    Value isEmpty = b.compare(arith::CmpIPredicate::eq, covered, b.i64(0));
    Value withVectors = b.select(isEmpty, last, gathered);
    b.nest({right.extent / streams, left.extent}, {length, left.live}, LoopFacts(),
           [&](ValueRange at) {
             SmallVector<Line> lines;
             for (int64_t stream : llvm::seq(streams)) {
               Value line = b.add(at[0], b.mul(length, b.i64(stream)));
               lines.push_back(
                   {b.minimum(line, b.sub(right.live, b.i64(1)), false), sumOf(at[1], line)});
             }
             b.nest(steps, withVectors, LoopFacts(),
                    [&](ValueRange step) { addVectors(at[1], step[0], lines); });
             b.onlyIf(b.compare(arith::CmpIPredicate::ult, covered, count), [&] {
               b.plainLoop(b.i64(streams), {}, [&](Value stream, ValueRange) {
                 Value line = b.add(at[0], b.mul(length, stream));
                 b.onlyIf(b.compare(arith::CmpIPredicate::ult, line, right.live),
                          [&] { addRest(at[1], last, {line, sumOf(at[1], line)}); });
                 return Values();
               });
             });
           });

    forSums([&](ValueRange at) {
      product.finish(b, batch, at[0], at[1], b.loadScratch(sumOf(at[0], at[1]), type));
    });
  }

  void addVectors(Value row, Value step, ArrayRef<Line> lines) {
    Replay::Step earlier = replay.at(b, step);
    Values starts = llvm::map_to_vector(lines, [&](const Line &line) {
      return earlier.factor.runOf(b, b.i64(0), line.number).first;
    });
    int64_t bytes = lanes * right.streamedBytes;
    auto strip = [&](Value lane, ValueRange) {
      auto addVector = [&](Value number, ValueRange sofar) {
        Value k = b.add(lane, b.mul(number, b.i64(lanes))), element = leftAt(row, step, k);
        Values terms;
        for (Value start : starts)
          terms.push_back(right.inRun(b, start, k));
        for (auto [term, start, before] : llvm::zip_equal(terms, starts, sofar)) {
          // A long step outruns what the core's own prefetcher brings into the first cache.
          if (!isWrittenOut())
            b.prefetch(b.add(b.add(start, b.mul(k, b.i64(right.streamedBytes))),
                             b.i64(cpu.prefetchDistance())),
                       bytes);
          term = MultiplyAddOp::create(b, type, element, term, before);
        }
        return terms;
      };
      Values terms(lines.size(), b.constant(Builder::identityOf(plus, type)));
      for (int64_t number : llvm::seq(isWrittenOut() ? depth / lanes : 1))
        terms = addVector(b.i64(number), terms);
      if (!isWrittenOut())
        terms =
            b.loop(b.i64(1), earlier.numbers[0], depth / lanes, terms, addVector, {}).getResults();
      Values sums = llvm::map_to_vector(lines, [](const Line &line) { return line.sum; });
      AccumulateOp::create(b, terms, sums, plus.getIdentifier());
      return Values();
    };
    LoopOp loop = b.loop(b.i64(0), b.i64(lanes), lanes, {}, strip, LoopFacts().independently());
    loop.setVector(true);
    loop.setWidth(ArrayRef{int32_t(width.registers), int32_t(width.bits)});
  }

  void addRest(Value row, Value step, Line line) {
    Value nothing = b.constant(Builder::identityOf(plus, type));
    auto gain = [&](Value k, ValueRange sofar) {
      Value term = MultiplyAddOp::create(b, type, leftAt(row, step, k),
                                         right.at(b, b.i64(0), line.number, k), nothing);
      return Values{b.combine(plus, term, sofar[0])};
    };
    LoopOp loop = b.loop(covered, count, depth, nothing, gain, LoopFacts().inAnyOrder());
    loop.setUsually(isWrittenOut() ? depth : lanes);
    b.storeScratch(b.combine(plus, b.loadScratch(line.sum, type), loop.getResult(0)), line.sum);
  }

  Builder &b;
  const Product &product;
  /// With no more rows than can be live.
  Factor left;
  const Factor &right;
  Type type;
  OperationName plus;
  int64_t depth, steps;
  const CostModel &cpu;
  Width width;
  /// So many lines are `streams` at once, which share the loads of the left factor.
  int64_t lanes, streams;
  Replay replay;
  std::optional<PackedFactor> packed;
  /// Of this step's elements: all that count, and those in whole vectors.
  Value count, covered;
};

void multiplyOneStep(Builder &b, const Product &product, const CostModel &cpu) {
  const Factor &left = product.left, &right = product.right;
  Type type = product.sumType();
  OperationName plus = plusOf(type);
  int64_t depth = product.depth(),
          parts = cpu.partsOfInnerProduct(depth, type.getIntOrFloatBitWidth());
  Value count = product.neededDepth(b, 1);
  Reach rows = product.scalarsOfLeft(b, count, /*linesWhole=*/true);
  Value part = b.quotient(b.minimum(right.unmasked, count, false), b.i64(parts));

  Shape extents{product.batches(), left.extent, right.extent};
  Values counts{nullptr, left.live, right.live};
  Value sums =
      BufferOp::create(b, b.getI64Type(), ShapedType::getNumElements(extents) * bytesOf(type));
  auto addressOf = [&](ValueRange at) {
    Value position =
        b.add(b.mul(b.add(b.mul(at[0], b.i64(extents[1])), at[1]), b.i64(extents[2])), at[2]);
    return b.add(sums, b.mul(position, b.i64(bytesOf(type))));
  };

  Value nothing = b.constant(Builder::identityOf(plus, type));
  b.nest(extents, counts, LoopFacts().inAnyOrder(), [&](ValueRange at) {
    auto step = [&](Value index, ValueRange sofar) {
      Value terms = nothing;
      for (int64_t n : llvm::seq(parts)) {
        Value k = b.add(index, b.mul(part, b.i64(n)));
        Value scalar = rows(b, at[0], at[1], k);
        terms = MultiplyAddOp::create(b, type, scalar, right.unmaskedAt(b, at[0], at[2], k), terms);
      }
      return Values{b.combine(plus, terms, sofar[0])};
    };
    Value sum = b.firstOf(part, depth / parts, nothing, step, LoopFacts().inAnyOrder())[0];
    b.storeScratch(sum, addressOf(at));
  });

  Value covered = b.mul(part, b.i64(parts));
  b.nest(extents, counts, LoopFacts().inAnyOrder(), [&](ValueRange at) {
    auto step = [&](Value k, ValueRange sofar) {
      Value scalar = rows(b, at[0], at[1], k);
      return Values{MultiplyAddOp::create(b, type, scalar, right.at(b, at[0], at[2], k), sofar[0])};
    };
    Value start = product.initial(b, at[0], at[1], at[2]);
    Value sum = b.combine(plus, start, b.loadScratch(addressOf(at), type));
    if (constantOf(covered) != depth)
      sum = b.loop(covered, count, depth, sum, step, LoopFacts().seldom()).getResult(0);
    product.finish(b, at[0], at[1], at[2], sum);
  });
}

} // namespace

void emitInnerProducts(Builder &b, const Product &product, int64_t rows, const CostModel &cpu) {
  const Factor &right = product.right;
  int64_t steps = right.liesInRuns() && !right.maskedRunValue() && right.streamedBytes &&
                          right.extent > 1 && product.batches() == 1 &&
                          llvm::isPowerOf2_64(product.depth())
                      ? cpu.stepsOfInnerProduct(product.depth() * right.streamedBytes)
                      : 1;
  if (steps == 1 || !Replay::isPossible(product, right))
    return multiplyOneStep(b, product, cpu);
  Builder before = b;
  before.setInsertionPoint(product.steps);
  LongLines(b, before, product, rows, steps, cpu).run();
}

} // namespace mlir::trv
