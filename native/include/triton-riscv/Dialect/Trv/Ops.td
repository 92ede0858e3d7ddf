include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Trv_Dialect : Dialect {
  let name = "trv";
  let cppNamespace = "::mlir::trv";
  let summary = "What Linalg lacks for Triton, and the steps from Linalg to loops";
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

class Trv_Op<string mnemonic, list<Trait> traits = []> : Op<Trv_Dialect, mnemonic, traits>;

def Trv_Scalar : AnyTypeOf<[AnySignlessInteger, AnyFloat]>;

//===--- In the Linalg stage ---===//

def Trv_LoadOp : Trv_Op<"load", [AllTypesMatch<["other", "result"]>,
                                 DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "One element from a byte address, or `other` without touching memory";
  let description = [{
    `scratch` marks an address in the arena, which no pointer of the kernel's aliases.
    `plainSum` marks a float there that is never -0, so that adding either zero leaves it as it is.
    `paired` marks an integer that holds two neighbouring elements, and is aligned as one of them.
  }];
  let arguments = (ins I64:$address, I1:$mask, Trv_Scalar:$other, UnitAttr:$isVolatile,
                       UnitAttr:$scratch, UnitAttr:$plainSum, UnitAttr:$paired);
  let results = (outs Trv_Scalar:$result);
  let assemblyFormat = "$address `if` $mask `else` $other attr-dict `:` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Trv_StoreOp : Trv_Op<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "One element to a byte address, if the mask holds";
  let description = [{
    `scratch` and `paired` are as for `trv.load`.
  }];
  let arguments = (ins Trv_Scalar:$value, I64:$address, I1:$mask, UnitAttr:$scratch,
                       UnitAttr:$paired);
  let assemblyFormat = "$value `to` $address `if` $mask attr-dict `:` type($value)";
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def Trv_AtomicRmwOp : Trv_Op<"atomic_rmw", [AllTypesMatch<["value", "result"]>,
                                            MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Combines a value into the element at a byte address, and gives what was there";
  let description = [{
    `kind` and `ordering` are spelled as LLVM's `atomicrmw` spells them.
  }];
  let arguments = (ins I64:$address, Trv_Scalar:$value, StrAttr:$kind, StrAttr:$ordering);
  let results = (outs Trv_Scalar:$result);
  let assemblyFormat = "$kind $value `into` $address $ordering attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Trv_AtomicUpdateOp : Trv_Op<"atomic_update", [SingleBlock,
                                                  MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "The same for an update that no instruction does, such as a sum of narrow floats";
  let description = [{
    The region takes the element's bits and yields the new ones. It may run more than once.
  }];
  let arguments = (ins I64:$address, StrAttr:$ordering);
  let results = (outs AnySignlessInteger:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$address $ordering attr-dict `:` type($result) $region";
  let hasRegionVerifier = 1;
}

def Trv_YieldOp : Trv_Op<"yield", [Pure, Terminator]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Trv_ReduceOp : Trv_Op<"reduce", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "A reduction with any associative combiner, so with no identity";
  let description = [{
    The combiner takes the earlier elements of every input, then the later ones. The results
    lack the axis; those of a one-dimensional input have rank 0.
  }];
  let arguments = (ins Variadic<AnyStaticShapeTensor>:$inputs, I32Attr:$axis);
  let results = (outs Variadic<AnyStaticShapeTensor>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $inputs `along` $axis attr-dict `:` functional-type($inputs, $results) $combiner
  }];
  let hasRegionVerifier = 1;
}

def Trv_ScanOp : Trv_Op<"scan", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "An inclusive scan";
  let description = [{
    The combiner takes the running values, then the next elements, also when `reverse` is set.
  }];
  let arguments = (ins Variadic<AnyStaticShapeTensor>:$inputs, I32Attr:$axis, UnitAttr:$reverse);
  let results = (outs Variadic<AnyStaticShapeTensor>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $inputs `along` $axis attr-dict `:` functional-type($inputs, $results) $combiner
  }];
  let hasRegionVerifier = 1;
}

def Trv_HistogramOp : Trv_Op<"histogram", [Pure]> {
  let summary = "Counts each value of a one-dimensional input; those outside the bins are dropped";
  let arguments = (ins StaticShapeTensorOf<[I32]>:$input);
  let results = (outs StaticShapeTensorOf<[I32]>:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

//===--- In the optimiser ---===//

def Trv_RepairOp : Trv_Op<"repair", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "The usual values or, where a condition that seldom holds does, the region's";
  let description = [{
    A vector loop runs the region, for all its lanes, only when some lane needs it. So the region
    may have no effect.
  }];
  let arguments = (ins I1:$condition, Variadic<Trv_Scalar>:$usual);
  let results = (outs Variadic<Trv_Scalar>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $usual `if` $condition attr-dict `:` functional-type($usual, $results) $region
  }];
  let hasRegionVerifier = 1;
}

def Trv_RoundToBfloatOp : Trv_Op<"round_to_bfloat", [Pure]> {
  let summary = "The bits of the nearest bf16, with ties to even. Every NaN gives `kNan`";
  let arguments = (ins F32:$real);
  let results = (outs I16:$result);
  let assemblyFormat = "$real attr-dict";
  let extraClassDeclaration = [{ static constexpr int kNan = 0x7fc0; }];
  let hasFolder = 1;
}

def Trv_EstimateReciprocalOp : Trv_Op<"estimate_reciprocal", [Pure]> {
  let summary = "The reciprocal to seven bits, exactly as RVV's table has it";
  let description = [{
    It has no scalar form, so it stands in a vector loop.
  }];
  let arguments = (ins F32:$real);
  let results = (outs F32:$result);
  let assemblyFormat = "$real attr-dict";
  let hasVerifier = 1;
}

def Trv_PrefetchOp : Trv_Op<"prefetch", [MemoryEffects<[MemWrite]>]> {
  let summary = "Asks for the line at a byte address, which may be any number";
  let description = [{
    It changes no value, and claims a write only so that it is kept. In a vector loop it asks for
    the first lane's, or for all lines of a strip whose lanes are `stride` bytes apart.
  }];
  let arguments = (ins I64:$address, OptionalAttr<I64Attr>:$stride);
  let builders = [OpBuilder<(ins "Value":$address), [{ build($_builder, $_state, address, nullptr); }]>];
  let assemblyFormat = "$address attr-dict";
}

def Trv_BufferOp : Trv_Op<"buffer"> {
  let summary = "The address of some bytes in the arena, until placement gives it an offset";
  let arguments = (ins I64Attr:$bytes);
  let results = (outs Res<I64, "", [MemAlloc<DefaultResource>]>:$address);
  let assemblyFormat = "$bytes attr-dict";
}

def Trv_ViewOp : Trv_Op<"view", [MemoryEffects<[MemRead]>]> {
  let summary = "The block that a buffer holds now";
  let arguments = (ins I64:$buffer);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Trv_CommitOp : Trv_Op<"commit", [MemoryEffects<[MemWrite]>]> {
  let summary = "Puts a block in a buffer, to carry it along an edge of the control flow";
  let arguments = (ins AnyStaticShapeTensor:$block, I64:$buffer);
  let assemblyFormat = "$block `to` $buffer attr-dict `:` type($block)";
  let hasVerifier = 1;
}

def Trv_LoopOp : Trv_Op<"loop", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "A loop over a part of one dimension of a block";
  let description = [{
    The index counts up from `lower` to `upper`, and always lies in [0, `extent`). Proofs that a
    value does not wrap rest on that range, so a pass that widens it must first restate every
    address in 64 bits. The region takes the index, then the carried values.

    | Property | What it says |
    |---|---|
    | `independent` | No load reads what an earlier iteration stored, so iterations can share a vector. |
    | `parallel` | Also, it may change places with another such loop. A carried value is a reduction. |
    | `cold` | It seldom runs, so small code matters more than fast code. |
    | `vector` | It is the one loop of its nest to widen. |
    | `width` | Its vectors are this many registers of elements of this many bits. |
    | `usually` | It seldom runs more iterations than this. |
  }];
  let arguments = (ins I64:$lower, I64:$upper, Variadic<AnyType>:$initial,
                       ConfinedAttr<I64Attr, [IntPositive]>:$extent,
                       DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$step,
                       UnitAttr:$independent, UnitAttr:$parallel, UnitAttr:$cold, UnitAttr:$vector,
                       OptionalAttr<DenseI32ArrayAttr>:$width, OptionalAttr<I64Attr>:$usually);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $lower `to` $upper `of` $extent
    oilist(`step` $step | `independent` $independent | `parallel` $parallel | `cold` $cold
           | `vector` $vector | `usually` $usually)
    (`carries` $initial^ `:` type($initial) `->` type($results))? attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    Value getIndex() { return getBody()->getArgument(0); }
    Block::BlockArgListType getCarried() { return getBody()->getArguments().drop_front(); }
    OperandRange getYielded() { return getBody()->getTerminator()->getOperands(); }
    int64_t getLength() { return getExtent(); }
    /// Whether the index takes every value of the extent.
    bool isWhole();
    bool isIndependent() { return getIndependent() || getParallel(); }
  }];
  let hasRegionVerifier = 1;
}

def Trv_DotOp : Trv_Op<"dot", [RecursiveMemoryEffects]> {
  let summary = "A batch of matrix products, with the code that reaches each of their elements";
  let description = [{
    `extents` are those of the batch, the rows, the columns and the depth. Each region takes the
    three indices of one element, the batch's first. `lhs`, `rhs` and `initial` yield that element,
    from memory or computed, and write nothing. `epilogue` also takes the finished sum, and keeps
    it; it may overwrite only what `initial` reads for the same element.

    So a strategy is free to choose how often, and in which order, it runs the first three. `live`
    has the counts of the rows and of the columns that are wanted, and no region runs for others,
    but for a plain load and store of sums in the arena.
    `factor_bytes` has a `FactorBytes` for each factor.
  }];
  let arguments = (ins Variadic<I64>:$live,
                       ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<4>,
                           DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>:$extents,
                       OptionalAttr<ConfinedAttr<DenseI32ArrayAttr,
                                                 [DenseArrayCount<2>]>>:$factor_bytes);
  let regions = (region SizedRegion<1>:$lhs, SizedRegion<1>:$rhs, SizedRegion<1>:$initial,
                        SizedRegion<1>:$epilogue);
  let assemblyFormat = [{
    $extents (`live` $live^)? attr-dict-with-keyword
    `lhs` $lhs `rhs` $rhs `initial` $initial `epilogue` $epilogue
  }];
  let extraClassDeclaration = [{
    enum Dimension : unsigned { Batch, Row, Column, Depth };
    Type getSumType() { return getEpilogue().getArgument(3).getType(); }
  }];
  let hasRegionVerifier = 1;
}

def Trv_MultiplyAddOp : Trv_Op<"multiply_add", [Pure, AllTypesMatch<["lhs", "rhs"]>,
                                                AllTypesMatch<["addend", "result"]>]> {
  let summary = "One step of a dot: `addend + lhs * rhs`, the factors widened with their sign";
  let arguments = (ins Trv_Scalar:$lhs, Trv_Scalar:$rhs, Trv_Scalar:$addend);
  let results = (outs Trv_Scalar:$result);
  let assemblyFormat = "$lhs `,` $rhs `,` $addend attr-dict `:` type($lhs) `->` type($result)";
  let hasVerifier = 1;
}

def Trv_ConcatenateOp : Trv_Op<"concatenate", [Pure, AllTypesMatch<["low", "high"]>]> {
  let summary = "The integer that has these two for its halves";
  let arguments = (ins AnyTypeOf<[I8, I16, I32]>:$low, AnyTypeOf<[I8, I16, I32]>:$high);
  let results = (outs AnySignlessInteger:$result);
  let assemblyFormat = "$low `,` $high attr-dict `:` type($low) `->` type($result)";
  let hasVerifier = 1;
}

def Trv_HasMatrixUnitOp : Trv_Op<"has_matrix_unit", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Whether this thread may use a matrix unit with registers of so many bits";
  let description = [{
    The answer holds until the thread leaves the launch. The runtime may move the thread for it.
  }];
  let arguments = (ins I32Attr:$vector_bits);
  let results = (outs I1:$result);
  let assemblyFormat = "$vector_bits attr-dict";
}

def Trv_MatrixProductOp : Trv_Op<"matrix_product", [AttrSizedOperandSegments,
                                                    MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "A block of 32-bit sums of products of bytes, by the matrix unit";
  let description = [{
    A tile has `side` lines. The block is two tiles high and four wide, and each of the `turns`,
    which may not be 0, takes two slices of the sum. `left` and `right` have the address of each
    plane of a factor, as Dot/MatrixUnit/TilePacking.h lays it out. Their strides are those of
    their slices, and the left factor's lower tile lies `tile_stride` further. Each pair of sums
    is stored at its entry in `places` from `sums`, and the lower tiles `sum_stride` further; if
    `adds` holds, it is added to what is there. All of those lie in the arena. `ahead` has pairs
    of an address and a stride, by which a line is prefetched in each of the first turns. `next`
    has for each left plane a run of memory to prefetch, `next_stride` bytes in every turn.

    With `pauses`, the sums that it adds to are as the registers hold them, in the same rows of the
    buffer. They stay so if that holds, since plain loads and stores are faster than indexed ones.
  }];
  let arguments = (ins Variadic<I64>:$left, Variadic<I64>:$right, I64:$turns, I64:$sums,
                       I64:$places, I1:$adds, Optional<I1>:$pauses,
                       Variadic<I64>:$ahead, Variadic<I64>:$next, DefaultValuedAttr<I64Attr, "0">:$next_stride,
                       I64Attr:$side,
                       I64Attr:$left_stride, I64Attr:$tile_stride, I64Attr:$right_stride,
                       I64Attr:$sum_stride, UnitAttr:$left_signed, UnitAttr:$right_signed);
  let assemblyFormat = [{
    `[` $left `]` `by` `[` $right `]` `turns` $turns `to` $sums `at` $places `adds` $adds
    (`pauses` $pauses^)? (`ahead` $ahead^)? (`next` $next^)? attr-dict
  }];
  let extraClassDeclaration = [{
    static constexpr int kRowTiles = 2, kColumnTiles = 4, kMostAhead = 5;
  }];
  let hasVerifier = 1;
}

def Trv_WeaveLinesOp : Trv_Op<"weave_lines", [AttrSizedOperandSegments,
                                              MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Copies four lines of integers to tiles, for a matrix unit with a VLEN of 256";
  let description = [{
    It takes `count` elements from each of the `lines`: up to 64. It stores eight bytes of each line
    in turn at `planes`, in the arena, and fills the last eight up with anything. With two planes
    the elements have 16 bits, and their high bytes go to the first.
  }];
  let arguments = (ins Variadic<I64>:$lines, I64:$count, Variadic<I64>:$planes);
  let assemblyFormat = "$count `of` `[` $lines `]` `to` `[` $planes `]` attr-dict";
  let extraClassDeclaration = [{ static constexpr int kLines = 4, kMostElements = 64; }];
  let hasVerifier = 1;
}

def Trv_AccumulateOp : Trv_Op<"accumulate", [SameVariadicOperandSize,
                                             MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Combines each value into an element of the arena, in any order with others";
  let description = [{
    `combiner` names an arith operation that is associative and commutative. So a loop stays
    independent if its iterations only meet here, and all the lanes of a vector are combined at once.
    The addresses all differ, so that the reductions of several values can overlap.
  }];
  let arguments = (ins Variadic<Trv_Scalar>:$values, Variadic<I64>:$addresses, StrAttr:$combiner);
  let assemblyFormat = "$values `into` $addresses `by` $combiner attr-dict `:` type($values)";
  let extraClassDeclaration = [{
    OperationName getCombinerName() { return {getCombiner(), getContext()}; }
  }];
  let hasVerifier = 1;
}

def Trv_ScanStepOp : Trv_Op<"scan_step", [RecursiveMemoryEffects, SingleBlock,
                                          SameVariadicOperandSize]> {
  let summary = "The next running values of a scan, or of a reduction that has no identity";
  let description = [{
    At `position` 0 it gives the elements. Elsewhere it combines the running values with them. The
    combiner is associative, so a loop that carries nothing else can scan a whole vector at once.
  }];
  let arguments = (ins I64:$position, Variadic<Trv_Scalar>:$running,
                       Variadic<Trv_Scalar>:$elements);
  let results = (outs Variadic<Trv_Scalar>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $running `with` $elements `at` $position attr-dict
    `:` `(` type($running) `)` `,` `(` type($elements) `)` `->` type($results) $combiner
  }];
  let hasRegionVerifier = 1;
}
