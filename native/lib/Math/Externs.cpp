// CUDA's libdevice, which is the set of extern functions that Triton kernels are written against.
// Each becomes a math operation, a few lines of arithmetic, or a call to libm or to our C library.

#include "triton-riscv/Math/Externs.h"

#include "Expr.h"
#include "llvm/ADT/StringMap.h"

#include <functional>

namespace mlir::trv {
namespace {

using Args = ArrayRef<Expr>;
using Build = std::function<Expr(Args, Type result)>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr StringLiteral kDevicePrefix = "triton_riscv_";

template <typename Op>
Expr operation(Args x, Type result) {
  return x[0].make<Op>(TypeRange(result), SmallVector<Value>(x.begin(), x.end()));
}

Build library(const Twine &name) {
  return [name = name.str()](Args x, Type result) { return callLibrary(name, result, x); };
}

Expr convert(Args x, Type result) { return x[0].to(result); }
Expr convertUnsigned(Args x, Type result) { return x[0].unsignedTo(result); }
Expr reciprocal(Args x, Type) { return x[0].like(1) / x[0]; }
Expr exp10(Args x, Type) {
  return callLibrary(x[0].width() == 32 ? "exp10f" : "exp10", x[0].type(), x);
}

/// Rounds with `Round`, then converts as a GPU does: out of range saturates and NaN gives 0.
template <typename Round, bool isSigned>
Expr toInteger(Args x, Type result) {
  unsigned width = result.getIntOrFloatBitWidth();
  double limit = std::ldexp(1.0, width - isSigned);
  Expr whole = max(x[0].apply<Round>(), isSigned ? -limit : 0.0);
  Expr tooLarge = whole >= limit;
  Expr inRange = select(tooLarge | isNan(x[0]), 0.0, whole);
  Expr integer = isSigned ? inRange.to(result) : inRange.unsignedTo(result);
  return select(tooLarge, integer.like(llvm::maxUIntN(width - isSigned)), integer);
}

Expr reverseBits(Args x, Type) {
  Expr bits = x[0];
  for (unsigned step = 1; step < bits.width(); step *= 2) {
    uint64_t lowHalves = ~uint64_t(0) / ((uint64_t(1) << step) + 1);
    bits = (shiftRightUnsigned(bits, step) & lowHalves) | ((bits & lowHalves) << step);
  }
  return bits;
}

Expr joinWords(Expr high, Expr low) {
  Type i64 = low.integerType(64);
  return (high.unsignedTo(i64) << 32) | low.unsignedTo(i64);
}

Expr permuteBytes(Args x, Type result) {
  Expr bytes = joinWords(x[1], x[0]), picked = x[0].like(0);
  for (int i = 0; i < 4; ++i) {
    Expr shift = ((x[2] >> 4 * i) & 7).unsignedTo(bytes.type()) << 3;
    picked = picked | ((shiftRightUnsigned(bytes, shift).to(result) & 0xff) << 8 * i);
  }
  return picked;
}

template <typename Multiply>
Expr highProduct(Args x, Type) {
  Builder &builder = *x[0].builder;
  return {builder, Multiply::create(builder, builder.getLoc(), x[0].value, x[1].value).getHigh()};
}

/// The exponent's parity is lost in a float, so it gives the sign apart.
Expr integerPower(Args x, Type result) {
  Expr size = operation<math::PowFOp>({abs(x[0]), x[1].to(result)}, result);
  return select((x[1] & 1) != 0, copySign(size, x[0]), size);
}

class Libdevice {
public:
  Libdevice() {
    addElementary();
    addLibraries();
    addClassification();
    addIntegers();
    addBitCasts();
    addRounding<math::RoundEvenOp>("rn");
    addRounding<math::TruncOp>("rz");
    addRounding<math::FloorOp>("rd");
    addRounding<math::CeilOp>("ru");
  }

  struct Function {
    /// The result, then the arguments: i and l are 32 and 64-bit integers, f and d floats.
    std::string signature;
    Build build;
  };
  llvm::StringMap<Function> functions;

private:
  void add(const Twine &name, StringRef signature, Build build) {
    functions[("__nv_" + name).str()] = {signature.str(), std::move(build)};
  }

  /// Adds NAMEf and NAME. In the signature, x stands for their float type.
  void addBoth(StringRef name, StringRef signature, Build single, Build wide = nullptr) {
    auto with = [&](char type) {
      std::string filled = signature.str();
      std::replace(filled.begin(), filled.end(), 'x', type);
      return filled;
    };
    add(name + "f", with('f'), single);
    add(name, with('d'), wide ? wide : single);
  }

  void addElementary() {
    const std::pair<StringRef, Build> unary[] = {
        {"acos", operation<math::AcosOp>},      {"acosh", operation<math::AcoshOp>},
        {"asin", operation<math::AsinOp>},      {"asinh", operation<math::AsinhOp>},
        {"atan", operation<math::AtanOp>},      {"atanh", operation<math::AtanhOp>},
        {"cbrt", operation<math::CbrtOp>},      {"ceil", operation<math::CeilOp>},
        {"cos", operation<math::CosOp>},        {"cosh", operation<math::CoshOp>},
        {"erf", operation<math::ErfOp>},        {"erfc", operation<math::ErfcOp>},
        {"exp", operation<math::ExpOp>},        {"exp10", exp10},
        {"exp2", operation<math::Exp2Op>},      {"expm1", operation<math::ExpM1Op>},
        {"fabs", operation<math::AbsFOp>},      {"floor", operation<math::FloorOp>},
        {"log", operation<math::LogOp>},        {"log10", operation<math::Log10Op>},
        {"log1p", operation<math::Log1pOp>},    {"log2", operation<math::Log2Op>},
        {"rint", operation<math::RoundEvenOp>}, {"nearbyint", operation<math::RoundEvenOp>},
        {"round", operation<math::RoundOp>},    {"rsqrt", operation<math::RsqrtOp>},
        {"sin", operation<math::SinOp>},        {"sinh", operation<math::SinhOp>},
        {"sqrt", operation<math::SqrtOp>},      {"tan", operation<math::TanOp>},
        {"tanh", operation<math::TanhOp>},      {"trunc", operation<math::TruncOp>}};
    for (auto &[name, build] : unary)
      addBoth(name, "xx", build);
    addBoth("atan2", "xxx", operation<math::Atan2Op>);
    addBoth("copysign", "xxx", operation<math::CopySignOp>);
    addBoth("fdim", "xxx", [](Args x, Type) { return select(x[0] <= x[1], 0.0, x[0] - x[1]); });
    addBoth("fma", "xxxx", operation<math::FmaOp>);
    addBoth("llrint", "lx", toInteger<math::RoundEvenOp, true>);
    addBoth("llround", "lx", toInteger<math::RoundOp, true>);
    addBoth("pow", "xxx", operation<math::PowFOp>);
    addBoth("powi", "xxi", integerPower);
    add("saturatef", "ff", [](Args x, Type) { return min(select(x[0] > 0, x[0], 0), 1); });
    add("frsqrt_rn", "ff", [](Args x, Type result) {
      return (x[0].to(x[0].f64Type()).apply<math::RsqrtOp>()).to(result);
    });
    // The reciprocal of the upper word, cut to an upper word.
    add("rcp64h", "dd", [](Args x, Type result) {
      auto upper = [&](Expr value) { return ((value.bits() >> 32) << 32).as(result); };
      return upper(reciprocal(upper(x[0]), result));
    });

    // A GPU trades accuracy for speed in these; here they are the ordinary functions.
    for (StringRef name :
         {"cos", "exp", "exp10", "log", "log10", "log2", "pow", "sin", "tan", "tanh"}) {
      Function ordinary = functions.lookup(("__nv_" + name + "f").str());
      add("fast_" + name + "f", ordinary.signature, ordinary.build);
    }
    add("fast_fdividef", "fff", operation<arith::DivFOp>);
  }

  void addLibraries() {
    using Row = std::pair<StringRef, StringRef>;
    const Row libm[] = {{"fmod", "xxx"},   {"hypot", "xxx"},     {"j0", "xx"},
                        {"j1", "xx"},      {"jn", "xix"},        {"ldexp", "xxi"},
                        {"logb", "xx"},    {"nextafter", "xxx"}, {"remainder", "xxx"},
                        {"scalbn", "xxi"}, {"tgamma", "xx"},     {"y0", "xx"},
                        {"y1", "xx"},      {"yn", "xix"}};
    for (auto [name, signature] : libm)
      addBoth(name, signature, library(name + "f"), library(name));

    const Row ours[] = {{"cospi", "xx"},      {"cyl_bessel_i0", "xx"}, {"cyl_bessel_i1", "xx"},
                        {"erfcinv", "xx"},    {"erfcx", "xx"},         {"erfinv", "xx"},
                        {"ilogb", "ix"},      {"lgamma", "xx"},        {"norm3d", "xxxx"},
                        {"norm4d", "xxxxx"},  {"normcdf", "xx"},       {"normcdfinv", "xx"},
                        {"rcbrt", "xx"},      {"rhypot", "xxx"},       {"rnorm3d", "xxxx"},
                        {"rnorm4d", "xxxxx"}, {"sinpi", "xx"}};
    for (auto [name, signature] : ours) {
      // They are written once, in double precision.
      Build build = [name = (kDevicePrefix + name).str()](Args x, Type result) {
        Type f64 = x[0].f64Type();
        auto wide = llvm::map_to_vector(x, [&](Expr argument) { return argument.to(f64); });
        return callLibrary(name, isa<FloatType>(result) ? f64 : result, wide).to(result);
      };
      addBoth(name, signature, build);
    }
  }

  void addClassification() {
    Build nan = [](Args x, Type i32) { return isNan(x[0]).unsignedTo(i32); };
    Build infinite = [](Args x, Type i32) { return (abs(x[0]) == kInfinity).unsignedTo(i32); };
    Build finite = [](Args x, Type i32) { return (abs(x[0]) < kInfinity).unsignedTo(i32); };
    Build negative = [](Args x, Type i32) { return (x[0].bits() < 0).unsignedTo(i32); };
    add("isnanf", "if", nan);
    add("isnand", "id", nan);
    add("isinff", "if", infinite);
    add("isinfd", "id", infinite);
    add("finitef", "if", finite);
    add("isfinited", "id", finite);
    add("signbitf", "if", negative);
    add("signbitd", "id", negative);
  }

  void addIntegers() {
    Build leading = [](Args x, Type i32) {
      return x[0].apply<math::CountLeadingZerosOp>().to(i32);
    };
    Build ones = [](Args x, Type i32) { return x[0].apply<math::CtPopOp>().to(i32); };
    Build first = [](Args x, Type i32) {
      return select(x[0] == 0, 0.0, x[0].apply<math::CountTrailingZerosOp>().to(i32) + 1);
    };
    for (auto [name, build] : {std::pair("clz", leading), {"popc", ones}, {"ffs", first}}) {
      add(name, "ii", build);
      add(Twine(name) + "ll", "il", build);
    }
    add("abs", "ii", operation<math::AbsIOp>);
    add("llabs", "ll", operation<math::AbsIOp>);
    add("brev", "ii", reverseBits);
    add("brevll", "ll", reverseBits);
    add("byte_perm", "iiii", permuteBytes);
    add("mulhi", "iii", highProduct<arith::MulSIExtendedOp>);
    add("mul64hi", "lll", highProduct<arith::MulSIExtendedOp>);
    add("umulhi", "iii", highProduct<arith::MulUIExtendedOp>);
    add("umul64hi", "lll", highProduct<arith::MulUIExtendedOp>);
    add("mul24", "iii", [](Args x, Type) { return ((x[0] << 8) >> 8) * ((x[1] << 8) >> 8); });
    add("umul24", "iii", [](Args x, Type) { return (x[0] & 0xffffff) * (x[1] & 0xffffff); });
    add("sad", "iiii", [](Args x, Type) { return max(x[0], x[1]) - min(x[0], x[1]) + x[2]; });
    add("usad", "iiii", [](Args x, Type) {
      return select(belowUnsigned(x[0], x[1]), x[1] - x[0], x[0] - x[1]) + x[2];
    });
    add("hadd", "iii", [](Args x, Type) { return (x[0] & x[1]) + ((x[0] ^ x[1]) >> 1); });
    add("rhadd", "iii", [](Args x, Type) { return (x[0] | x[1]) - ((x[0] ^ x[1]) >> 1); });
    add("uhadd", "iii",
        [](Args x, Type) { return (x[0] & x[1]) + shiftRightUnsigned(x[0] ^ x[1], 1); });
    add("urhadd", "iii",
        [](Args x, Type) { return (x[0] | x[1]) - shiftRightUnsigned(x[0] ^ x[1], 1); });
  }

  void addBitCasts() {
    add("int_as_float", "fi", operation<arith::BitcastOp>);
    add("uint_as_float", "fi", operation<arith::BitcastOp>);
    add("float_as_int", "if", operation<arith::BitcastOp>);
    add("float_as_uint", "if", operation<arith::BitcastOp>);
    add("longlong_as_double", "dl", operation<arith::BitcastOp>);
    add("double_as_longlong", "ld", operation<arith::BitcastOp>);
    add("double2loint", "id", [](Args x, Type i32) { return x[0].bits().to(i32); });
    add("double2hiint", "id", [](Args x, Type i32) { return (x[0].bits() >> 32).to(i32); });
    add("hiloint2double", "dii", [](Args x, Type f64) { return joinWords(x[0], x[1]).as(f64); });
  }

  /// The functions that name a rounding mode. All but "rn" switch the hardware's mode in a call.
  template <typename Round>
  void addRounding(StringRef mode) {
    const std::tuple<StringRef, StringRef, Build> rounded[] = {
        {"fadd", "fff", operation<arith::AddFOp>},
        {"dadd", "ddd", operation<arith::AddFOp>},
        {"fsub", "fff", operation<arith::SubFOp>},
        {"dsub", "ddd", operation<arith::SubFOp>},
        {"fmul", "fff", operation<arith::MulFOp>},
        {"dmul", "ddd", operation<arith::MulFOp>},
        {"fdiv", "fff", operation<arith::DivFOp>},
        {"ddiv", "ddd", operation<arith::DivFOp>},
        {"fsqrt", "ff", operation<math::SqrtOp>},
        {"dsqrt", "dd", operation<math::SqrtOp>},
        {"fmaf", "ffff", operation<math::FmaOp>},
        {"fma", "dddd", operation<math::FmaOp>},
        {"frcp", "ff", reciprocal},
        {"drcp", "dd", reciprocal},
        {"int2float", "fi", convert},
        {"uint2float", "fi", convertUnsigned},
        {"ll2float", "fl", convert},
        {"ull2float", "fl", convertUnsigned},
        {"ll2double", "dl", convert},
        {"ull2double", "dl", convertUnsigned},
        {"double2float", "fd", convert}};
    for (auto &[stem, signature, nearest] : rounded) {
      std::string name = (stem + "_" + mode).str();
      add(name, signature, mode == "rn" ? nearest : library(kDevicePrefix + name));
    }
    add("int2double_" + mode, "di", convert);
    add("uint2double_" + mode, "di", convertUnsigned);
    for (std::string from : {"float", "double"}) {
      add(from + "2int_" + mode, std::string{'i', from[0]}, toInteger<Round, true>);
      add(from + "2uint_" + mode, std::string{'i', from[0]}, toInteger<Round, false>);
      add(from + "2ll_" + mode, std::string{'l', from[0]}, toInteger<Round, true>);
      add(from + "2ull_" + mode, std::string{'l', from[0]}, toInteger<Round, false>);
    }
  }
};

char letterOf(Type type) {
  if (type.isF32() || type.isF64())
    return type.isF32() ? 'f' : 'd';
  return type.isInteger(32) ? 'i' : type.isInteger(64) ? 'l' : '?';
}

} // namespace

Value buildExternCall(OpBuilder &builder, Location loc, StringRef symbol, Type result,
                      ValueRange scalars) {
  static const Libdevice libdevice;
  std::string signature(1, letterOf(result));
  for (Type type : scalars.getTypes())
    signature += letterOf(type);
  auto found = libdevice.functions.find(symbol);
  if (found == libdevice.functions.end() || found->second.signature != signature)
    return nullptr;

  Builder here(loc, builder);
  auto arguments = llvm::map_to_vector(scalars, [&](Value value) { return Expr(here, value); });
  return found->second.build(arguments, result);
}

} // namespace mlir::trv
