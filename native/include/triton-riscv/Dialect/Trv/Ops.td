include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Trv_Dialect : Dialect {
  let name = "trv";
  let cppNamespace = "::mlir::trv";
  let summary = "What Linalg lacks for Triton, and the steps from Linalg to loops";
  let hasConstantMaterializer = 1;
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
  }];
  let arguments = (ins I64:$address, I1:$mask, Trv_Scalar:$other, UnitAttr:$isVolatile,
                       UnitAttr:$scratch);
  let results = (outs Trv_Scalar:$result);
  let assemblyFormat = "$address `if` $mask `else` $other attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Trv_StoreOp : Trv_Op<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "One element to a byte address, if the mask holds";
  let arguments = (ins Trv_Scalar:$value, I64:$address, I1:$mask, UnitAttr:$scratch);
  let assemblyFormat = "$value `to` $address `if` $mask attr-dict `:` type($value)";
  let hasCanonicalizeMethod = 1;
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
}

def Trv_HistogramOp : Trv_Op<"histogram", [Pure]> {
  let summary = "Counts each value of a one-dimensional input; those outside the bins are dropped";
  let arguments = (ins StaticShapeTensorOf<[I32]>:$input);
  let results = (outs StaticShapeTensorOf<[I32]>:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

//===--- From fusion on ---===//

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
}

def Trv_CommitOp : Trv_Op<"commit", [MemoryEffects<[MemWrite]>]> {
  let summary = "Puts a block in a buffer, to carry it along an edge of the control flow";
  let arguments = (ins AnyStaticShapeTensor:$block, I64:$buffer);
  let assemblyFormat = "$block `to` $buffer attr-dict `:` type($block)";
}

def Trv_MultiplyAddOp : Trv_Op<"multiply_add", [Pure, AllTypesMatch<["lhs", "rhs"]>,
                                                AllTypesMatch<["addend", "result"]>]> {
  let summary = "One step of a dot: `addend + lhs * rhs`, the factors widened with their sign";
  let arguments = (ins Trv_Scalar:$lhs, Trv_Scalar:$rhs, Trv_Scalar:$addend);
  let results = (outs Trv_Scalar:$result);
  let assemblyFormat = "$lhs `,` $rhs `,` $addend attr-dict `:` type($lhs) `->` type($result)";
}
