// Triton's dialect, as far as reading a .ttir file needs. It has no folders and no patterns, so
// what Triton has simplified stays as it is. Those for the portable front end are in FrontEnd.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Triton_Dialect : Dialect {
  let name = "tt";
  let cppNamespace = "::mlir::trv::tt";
  let summary = "The text that Triton's front end writes";
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    Attribute parseAttribute(DialectAsmParser &parser, Type type) const override;
  }];
}

def TT_Pointer : TypeDef<Triton_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "pointer";
  let parameters = (ins "Type":$pointee);
  let hasCustomAssemblyFormat = 1;
}

def TT_Descriptor : TypeDef<Triton_Dialect, "Descriptor"> {
  let mnemonic = "tensordesc";
  let summary = "tensor descriptor";
  // Its integers keep their sign, for a reduction to the least or the greatest.
  let parameters = (ins "RankedTensorType":$block);
  let hasCustomAssemblyFormat = 1;
}

class TT_Like<Type element> : AnyTypeOf<[element, StaticShapeTensorOf<[element]>]>;
def TT_Element : AnyTypeOf<[AnySignlessInteger, AnyFloat, TT_Pointer]>;
def TT_Block : StaticShapeTensorOf<[TT_Element]>;
def TT_Numbers : StaticShapeTensorOf<[AnySignlessInteger, AnyFloat]>;
def TT_Any : TT_Like<TT_Element>;
def TT_Passed : AnyTypeOf<[TT_Any, TT_Descriptor]>;
def TT_Bools : TT_Like<I1>;
def TT_Integers : TT_Like<AnySignlessInteger>;
def TT_Floats : TT_Like<AnyFloat>;
def TT_Pointers : TT_Like<TT_Pointer>;

// Triton's enumerations are kept as the words that it prints.
class TT_Word<list<string> words> : StringBasedAttr<
    CPred<"isOneOf($_self, {\"" # !interleave(words, "\", \"") # "\"})">,
    "one of " # !interleave(words, ", ")>;
def TT_Semantics : TT_Word<["relaxed", "acquire", "release", "acq_rel"]>;
def TT_Scope : TT_Word<["gpu", "cta", "sys"]>;
def TT_GridAxis : TT_Word<["x", "y", "z"]>;
def TT_ScaledFormat : TT_Word<["e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "bf16", "fp16"]>;

class TT_Pointee<string value>
    : OptionalTypesMatchWith<value # " has the type pointed to", "ptr", value, "pointeesOf($_self)">;
class TT_Masks<string block>
    : OptionalTypesMatchWith<"mask has the shape of " # block, block, "mask", "maskOf($_self)">;

defvar TT_OwnEffects = DeclareOpInterfaceMethods<MemoryEffectsOpInterface>;

class TT_Op<string mnemonic, list<Trait> traits = []> : Op<Triton_Dialect, mnemonic, traits>;

//===--- Functions and the grid ---===//

def TT_FuncOp : TT_Op<"func", [FunctionOpInterface, IsolatedFromAbove, HasParent<"ModuleOp">]> {
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<StrAttr>:$sym_visibility, OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs);
  let regions = (region MinSizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    Region *getCallableRegion() { return &getBody(); }
    ArrayRef<Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ArrayRef<Type> getResultTypes() { return getFunctionType().getResults(); }
  }];
}

def TT_CallOp : TT_Op<"call"> {
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<TT_Passed>:$inputs);
  let results = (outs Variadic<TT_Passed>);
  let assemblyFormat = "$callee `(` $inputs `)` attr-dict `:` functional-type($inputs, results)";
}

class TT_Return<string mnemonic, string parent>
    : TT_Op<mnemonic, [Pure, ReturnLike, Terminator, HasParent<parent>]> {
  let arguments = (ins Variadic<TT_Passed>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
def TT_ReturnOp : TT_Return<"return", "FuncOp">;

class TT_GridQuery<string mnemonic> : TT_Op<mnemonic, [Pure]> {
  let arguments = (ins TT_GridAxis:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "custom<Word>($axis) attr-dict `:` type($result)";
}
def TT_ProgramIdOp : TT_GridQuery<"get_program_id">;
def TT_NumProgramsOp : TT_GridQuery<"get_num_programs">;

let assemblyFormat = "attr-dict" in {
  def TT_GridWaitOp : TT_Op<"grid_dependency_wait">;
  def TT_GridLaunchOp : TT_Op<"grid_dependency_launch_dependents">;
}

//===--- Element by element ---===//

class TT_Cast<string mnemonic, Type from, Type to, list<Trait> traits = [SameOperandsAndResultShape],
              dag attributes = (ins)> : TT_Op<mnemonic, traits # [Pure]> {
  let arguments = !con((ins from:$src), attributes);
  let results = (outs to:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
}
def TT_IntToPtrOp : TT_Cast<"int_to_ptr", TT_Integers, TT_Pointers>;
def TT_PtrToIntOp : TT_Cast<"ptr_to_int", TT_Pointers, TT_Like<I64>>;
def TT_BitcastOp : TT_Cast<"bitcast", TT_Any, TT_Any>;
def TT_FpToFpOp : TT_Cast<"fp_to_fp", TT_Floats, TT_Floats, [SameOperandsAndResultShape],
                          (ins OptionalAttr<TT_Word<["rtz", "rtne"]>>:$rounding)> {
  let assemblyFormat = [{
    $src (`,` `rounding` `=` custom<Word>($rounding)^)? attr-dict `:` type($src) `->` type($result)
  }];
}

class TT_Binary<string mnemonic, Type type> : TT_Op<mnemonic, [Pure, SameOperandsAndResultType]> {
  let arguments = (ins type:$lhs, type:$rhs);
  let results = (outs type:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}
def TT_PreciseDivOp : TT_Binary<"precise_divf", TT_Floats>;
def TT_ApproxDivOp : TT_Binary<"approx_divf", TT_Floats>;
def TT_MulHighOp : TT_Binary<"mulhiui", TT_Integers>;

def TT_PreciseSqrtOp : TT_Op<"precise_sqrt", [Pure, SameOperandsAndResultType]> {
  let arguments = (ins TT_Floats:$src);
  let results = (outs TT_Floats:$result);
  let assemblyFormat = "$src attr-dict `:` type($result)";
}

def TT_ClampOp : TT_Op<"clampf", [Pure, SameOperandsAndResultType]> {
  let arguments = (ins TT_Floats:$src, TT_Floats:$low, TT_Floats:$high,
                       TT_Word<["none", "all"]>:$propagateNan);
  let results = (outs TT_Floats:$result);
  let assemblyFormat = [{
    $src `,` $low `,` $high `,` `propagateNan` `=` custom<Word>($propagateNan) attr-dict `:`
    type($result)
  }];
}

def TT_AddPtrOp
    : TT_Op<"addptr", [Pure, SameOperandsAndResultShape, AllTypesMatch<["ptr", "result"]>]> {
  let arguments = (ins TT_Pointers:$ptr, TT_Integers:$offset);
  let results = (outs TT_Pointers:$result);
  let assemblyFormat = "$ptr `,` $offset attr-dict `:` type($result) `,` type($offset)";
}

// Every extern function that we know is pure, whatever the call says.
def TT_ExternOp : TT_Op<"extern_elementwise", [Pure]> {
  let arguments = (ins Variadic<TT_Any>:$srcs, StrAttr:$symbol);
  let results = (outs TT_Any:$result);
  let assemblyFormat = "$srcs attr-dict `:` functional-type($srcs, $result)";
}

def TT_InlineAsmOp : TT_Op<"elementwise_inline_asm", [TT_OwnEffects]> {
  let arguments = (ins StrAttr:$text, Variadic<AnyType>:$srcs);
  let results = (outs Variadic<TT_Any>:$results);
  let assemblyFormat = "$text attr-dict ($srcs^ `:` type($srcs))? `->` type($results)";
}

def TT_MapOp : TT_Op<"map_elementwise", [RecursiveMemoryEffects, SameOperandsAndResultShape]> {
  let arguments = (ins Variadic<TT_Block>:$srcs, ConfinedAttr<I32Attr, [IntPositive]>:$pack);
  let results = (outs Variadic<TT_Block>:$results);
  let regions = (region MinSizedRegion<1>:$function);
  let hasRegionVerifier = 1;
}
def TT_MapReturnOp : TT_Return<"map_elementwise.return", "MapOp">;

//===--- Memory ---===//

// Triton 3.8 writes these after the operands. They mean nothing on a CPU.
defvar cacheHints = (ins OptionalAttr<StrAttr>:$cache, OptionalAttr<StrAttr>:$evict);
class TT_HintedFormat<string operands> {
  string format = operands # [{
    oilist(`cacheModifier` `=` custom<Word>($cache) | `evictionPolicy` `=` custom<Word>($evict))
    attr-dict `:` type($ptr)
  }];
}

def TT_LoadOp : TT_Op<"load", [AttrSizedOperandSegments, TT_Pointee<"result">, TT_Pointee<"other">,
                               TT_Masks<"ptr">, TT_OwnEffects]> {
  let arguments = !con((ins TT_Pointers:$ptr, Optional<TT_Bools>:$mask, Optional<TT_Any>:$other,
                            DefaultValuedAttr<BoolAttr, "false">:$isVolatile), cacheHints);
  let results = (outs TT_Any:$result);
  let assemblyFormat = TT_HintedFormat<"$ptr (`,` $mask^)? (`,` $other^)?">.format;
}

def TT_StoreOp : TT_Op<"store", [TT_Pointee<"value">, TT_Masks<"ptr">]> {
  let arguments = !con((ins TT_Pointers:$ptr, TT_Any:$value, Optional<TT_Bools>:$mask), cacheHints);
  let assemblyFormat = TT_HintedFormat<"$ptr `,` $value (`,` $mask^)?">.format;
}

class TT_Atomic<string mnemonic, list<Trait> traits, dag operands, string format,
                string lead = ""> : TT_Op<mnemonic, traits> {
  let arguments = !con((ins TT_Pointers:$ptr, TT_Semantics:$sem, TT_Scope:$scope), operands);
  let assemblyFormat = lead # "custom<Word>($sem) `,` custom<Word>($scope) `,` $ptr " # format;
}

def TT_AtomicStoreOp : TT_Atomic<"atomic_store", [TT_Pointee<"value">, TT_Masks<"ptr">],
    (ins TT_Any:$value, Optional<TT_Bools>:$mask),
    "`,` $value (`,` $mask^)? attr-dict `:` type($ptr)">;

let results = (outs TT_Any:$result) in {
  def TT_AtomicLoadOp : TT_Atomic<"atomic_load", [TT_Pointee<"result">, TT_Masks<"ptr">],
      (ins Optional<TT_Bools>:$mask),
      "(`,` $mask^)? attr-dict `:` functional-type(operands, $result)">;

  def TT_AtomicRMWOp : TT_Atomic<"atomic_rmw",
      [TT_Pointee<"value">, TT_Pointee<"result">, TT_Masks<"ptr">],
      (ins TT_Any:$value, Optional<TT_Bools>:$mask,
           TT_Word<["and", "or", "xor", "add", "fadd", "max", "min", "umax", "umin", "exch"]>:$kind),
      "`,` $value (`,` $mask^)? attr-dict `:` functional-type(operands, $result)",
      "custom<Word>($kind) `,` ">;

  def TT_AtomicCASOp : TT_Atomic<"atomic_cas",
      [TT_Pointee<"expected">, TT_Pointee<"value">, TT_Pointee<"result">],
      (ins TT_Any:$expected, TT_Any:$value),
      "`,` $expected `,` $value attr-dict `:` functional-type(operands, $result)">;

  def TT_AtomicPollOp : TT_Atomic<"atomic_poll", [TT_Pointee<"expected">],
      (ins TT_Integers:$expected, Optional<I64>:$timeout),
      "`,` $expected (`timeout` $timeout^)? attr-dict `:` type($ptr) `,` type($expected) `->` "
      "type($result)">;
}

//===--- Tensor descriptors ---===//

def TT_MakeDescriptorOp : TT_Op<"make_tensor_descriptor", [Pure, SameVariadicOperandSize]> {
  let arguments = (ins TT_Pointer:$base, Variadic<I32>:$shape, Variadic<I64>:$strides,
                       DefaultValuedAttr<I32Attr, "1">:$padding);
  let results = (outs TT_Descriptor:$result);
  let assemblyFormat = [{
    $base `,` `[` $shape `]` `,` `[` $strides `]` attr-dict `:` type($base) `,` type($result)
  }];
  let extraClassDeclaration = "bool padsWithNan() { return getPadding() == 2; }";
  let hasVerifier = 1;
}

class TT_Access<string mnemonic, dag operands> : TT_Op<"descriptor_" # mnemonic> {
  let arguments = !con((ins TT_Descriptor:$descriptor), operands);
  let hasVerifier = 1;
}
defvar blockAt = (ins TT_Block:$value, Variadic<I32>:$indices);
defvar rowsAt = (ins 1DTensorOf<[AnySignlessInteger]>:$rows, I32:$column);

def TT_DescriptorLoadOp : TT_Access<"load", (ins Variadic<I32>:$indices)> {
  let results = (outs TT_Block:$result);
  let assemblyFormat = [{
    $descriptor `[` $indices `]` attr-dict `:` qualified(type($descriptor)) `->` type($result)
  }];
}

defvar storeFormat = [{
  $descriptor `[` $indices `]` `,` $value attr-dict `:` qualified(type($descriptor)) `,` type($value)
}];
def TT_DescriptorStoreOp : TT_Access<"store", blockAt> { let assemblyFormat = storeFormat; }
def TT_DescriptorReduceOp : TT_Access<"reduce",
    !con(blockAt, (ins TT_Word<["add", "min", "max", "and", "or", "xor"]>:$kind))> {
  let assemblyFormat = !strconcat("custom<Word>($kind) `,` ", storeFormat);
}

def TT_DescriptorGatherOp : TT_Access<"gather", rowsAt> {
  let results = (outs TT_Block:$result);
  let assemblyFormat = [{
    $descriptor `[` $rows `,` $column `]` attr-dict `:` functional-type(operands, results)
  }];
}
def TT_DescriptorScatterOp : TT_Access<"scatter", !con(rowsAt, (ins TT_Block:$value))> {
  let assemblyFormat = "$descriptor `[` $rows `,` $column `]` `,` $value attr-dict `:` type(operands)";
}

//===--- Shapes ---===//

def TT_RangeOp : TT_Op<"make_range", [Pure]> {
  let arguments = (ins I32Attr:$start, I32Attr:$end);
  let results = (outs 1DTensorOf<[I32]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def TT_SplatOp : TT_Cast<"splat", TT_Element, TT_Block, [SameOperandsAndResultElementType]>;

def TT_UnsplatOp : TT_Op<"unsplat", [Pure, TypesMatchWith<"result is an element", "src", "result",
                                                          "getElementTypeOrSelf($_self)">]> {
  let arguments = (ins TT_Block:$src);
  let results = (outs TT_Element:$result);
  let assemblyFormat = "$src attr-dict `:` type($src)";
}

class TT_Rearrange<string mnemonic, list<Trait> traits, dag attributes = (ins)>
    : TT_Cast<mnemonic, TT_Block, TT_Block, traits # [SameOperandsAndResultElementType], attributes>;
def TT_SameCount : AllElementCountsMatch<["src", "result"]>;
def TT_SameRank : AllRanksMatch<["src", "result"]>;

def TT_BroadcastOp : TT_Rearrange<"broadcast", [TT_SameRank]>;
def TT_ExpandDimsOp : TT_Rearrange<"expand_dims", [TT_SameCount], (ins I32Attr:$axis)>;
def TT_TransOp : TT_Rearrange<"trans", [TT_SameRank], (ins DenseI32ArrayAttr:$order)> {
  let hasVerifier = 1;
}
def TT_ReshapeOp : TT_Rearrange<"reshape", [TT_SameCount],
                                (ins UnitAttr:$allow_reorder, UnitAttr:$efficient_layout)> {
  let assemblyFormat = [{
    $src (`allow_reorder` $allow_reorder^)? (`efficient_layout` $efficient_layout^)? attr-dict `:`
    type($src) `->` type($result)
  }];
}

class TT_Pair<string mnemonic> : TT_Op<mnemonic, [Pure, SameTypeOperands]> {
  let arguments = (ins TT_Block:$lhs, TT_Block:$rhs);
  let results = (outs Non0RankedTensorOf<[TT_Element]>:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)";
}
def TT_CatOp : TT_Pair<"cat">;
def TT_JoinOp : TT_Pair<"join">;

def TT_SplitOp : TT_Op<"split", [Pure, AllTypesMatch<["even", "odd"]>]> {
  let arguments = (ins Non0RankedTensorOf<[TT_Element]>:$src);
  let results = (outs TT_Any:$even, TT_Any:$odd);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($even)";
}

def TT_GatherOp : TT_Op<"gather", [Pure, AllRanksMatch<["src", "indices"]>]> {
  let arguments = (ins TT_Block:$src, StaticShapeTensorOf<[AnySignlessInteger]>:$indices,
                       I32Attr:$axis);
  let results = (outs TT_Block:$result);
  let assemblyFormat = "$src `[` $indices `]` attr-dict `:` functional-type(operands, $result)";
  let hasVerifier = 1;
}

//===--- Reductions and dots ---===//

class TT_Combine<string mnemonic, dag attributes = (ins)>
    : TT_Op<mnemonic, [RecursiveMemoryEffects, SameOperandsShape, SingleBlock]> {
  let arguments = !con((ins Variadic<TT_Block>:$srcs, I32Attr:$axis), attributes);
  let results = (outs Variadic<TT_Any>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let hasRegionVerifier = 1;
}
def TT_ReduceOp : TT_Combine<"reduce">;
def TT_ScanOp : TT_Combine<"scan", (ins BoolAttr:$reverse)>;
def TT_ReduceReturnOp : TT_Return<"reduce.return", "ReduceOp">;
def TT_ScanReturnOp : TT_Return<"scan.return", "ScanOp">;

def TT_HistogramOp : TT_Op<"histogram", [Pure, TT_Masks<"src">]> {
  let arguments = (ins 1DTensorOf<[I32]>:$src, Optional<TT_Bools>:$mask);
  let results = (outs 1DTensorOf<[I32]>:$result);
  let assemblyFormat = "$src (`,` $mask^)? attr-dict `:` type($src) `->` type($result)";
}

def TT_DotOp : TT_Op<"dot", [Pure, AllTypesMatch<["acc", "result"]>]> {
  let arguments = (ins TT_Numbers:$lhs, TT_Numbers:$rhs, TT_Numbers:$acc,
                       OptionalAttr<StrAttr>:$inputPrecision);
  let results = (outs TT_Numbers:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $acc (`,` `inputPrecision` `=` custom<Word>($inputPrecision)^)? attr-dict `:`
    type($lhs) `*` type($rhs) `->` type($result)
  }];
  let hasVerifier = 1;
}

def TT_DotScaledOp
    : TT_Op<"dot_scaled", [Pure, AttrSizedOperandSegments, AllTypesMatch<["acc", "result"]>]> {
  let arguments = (ins TT_Numbers:$lhs, TT_Numbers:$rhs, StaticShapeTensorOf<[AnyFloat]>:$acc,
                       Optional<TT_Numbers>:$lhs_scale, Optional<TT_Numbers>:$rhs_scale,
                       TT_ScaledFormat:$lhs_format, TT_ScaledFormat:$rhs_format,
                       DefaultValuedAttr<BoolAttr, "true">:$lhs_k_pack,
                       DefaultValuedAttr<BoolAttr, "true">:$rhs_k_pack);
  let results = (outs TT_Numbers:$result);
  let assemblyFormat = [{
    $lhs (`scale` $lhs_scale^)? `,` $rhs (`scale` $rhs_scale^)? `,` $acc
    `lhs` `=` custom<Word>($lhs_format) `rhs` `=` custom<Word>($rhs_format) attr-dict `:`
    type($lhs) (`,` type($lhs_scale)^)? `*` type($rhs) (`,` type($rhs_scale)^)? `->` type($result)
  }];
  let hasVerifier = 1;
}

//===--- Debugging ---===//

def TT_PrintOp : TT_Op<"print"> {
  let arguments = (ins StrAttr:$prefix, BoolAttr:$hex, Variadic<TT_Any>:$values,
                       DenseI32ArrayAttr:$isSigned);
  let assemblyFormat = "$prefix attr-dict (`:` $values^ `:` type($values))?";
  let hasVerifier = 1;
}

def TT_AssertOp : TT_Op<"assert"> {
  let arguments = (ins TT_Bools:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
}
