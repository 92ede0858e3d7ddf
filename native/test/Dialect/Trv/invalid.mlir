// RUN: triton-riscv-opt %s -split-input-file -verify-diagnostics

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  %c32 = arith.constant 32 : i64
  // expected-error @below {{runs outside its extent of 16}}
  trv.loop %n to %c32 of 16 {
  ^bb0(%i: i64):
    trv.yield
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{runs outside its extent of 16}}
  trv.loop %n to %n of 16 usually 17 {
  ^bb0(%i: i64):
    trv.yield
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{so its iterations are not independent}}
  trv.loop %n to %n of 16 independent {
  ^bb0(%i: i64):
    %v = trv.load %p if %c else %x {isVolatile} : f32
    trv.yield
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{can carry only one reduction, updated once}}
  %r = trv.loop %n to %n of 16 parallel carries %x : f32 -> f32 {
  ^bb0(%i: i64, %s: f32):
    %next = arith.addf %s, %s : f32
    trv.yield %next : f32
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{must give the types that it carries}}
  %r = trv.loop %n to %n of 16 carries %x : f32 -> i64 {
  ^bb0(%i: i64, %s: f32):
    trv.yield %i : i64
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{can be widened only if it is independent}}
  trv.loop %n to %n of 16 vector {
  ^bb0(%i: i64):
    trv.yield
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{can have a width only if it is a vector loop}}
  trv.loop %n to %n of 16 attributes {width = array<i32: 4, 32>} {
  ^bb0(%i: i64):
    trv.yield
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  trv.loop %n to %n of 16 parallel vector {
  ^bb0(%i: i64):
  // expected-error @below {{cannot be widened inside another vector loop}}
  trv.loop %n to %n of 16 parallel vector {
  ^bb0(%j: i64):
    trv.yield
  }
  trv.yield
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{may run for lanes that do not need it}}
  %r = trv.repair %x if %c : (f32) -> f32 {
    trv.store %x to %p if %c : f32
    trv.yield %x : f32
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{must give the types of its usual values}}
  %r = trv.repair %x if %c : (f32) -> i64 {
    trv.yield %n : i64
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{can know a plain sum only of a float in the arena}}
  %v = trv.load %p if %c else %x {plainSum} : f32
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  %small = trv.buffer 16
  // expected-error @below {{needs a trv.buffer of at least 32 bytes}}
  %v = trv.view %small : tensor<8xf32>
  return
}

// -----

func.func @f(%t: tensor<8xf32>, %p: i64) {
  // expected-error @below {{needs a trv.buffer of at least 32 bytes}}
  trv.commit %t to %p : tensor<8xf32>
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{can have no effect but the stores of its epilogue}}
  trv.dot [1, 1, 1, 1] lhs {
  ^bb0(%b: i64, %i: i64, %j: i64):
    trv.store %x to %p if %c : f32
    trv.yield %x : f32
  } rhs {
  ^bb0(%b: i64, %i: i64, %j: i64):
    trv.yield %x : f32
  } initial {
  ^bb0(%b: i64, %i: i64, %j: i64):
    trv.yield %x : f32
  } epilogue {
  ^bb0(%b: i64, %i: i64, %j: i64, %sum: f32):
    trv.yield
  }
  return
}

// -----

func.func @f(%n: i64, %p: i64, %x: f32, %c: i1) {
  // expected-error @below {{cannot widen factors of 'f32' to a sum of 'i64'}}
  trv.dot [1, 1, 1, 1] lhs {
  ^bb0(%b: i64, %i: i64, %j: i64):
    trv.yield %x : f32
  } rhs {
  ^bb0(%b: i64, %i: i64, %j: i64):
    trv.yield %x : f32
  } initial {
  ^bb0(%b: i64, %i: i64, %j: i64):
    trv.yield %n : i64
  } epilogue {
  ^bb0(%b: i64, %i: i64, %j: i64, %sum: i64):
    trv.yield
  }
  return
}

// -----

func.func @f(%t: tensor<8xf32>) {
  // expected-error @below {{needs inputs of one shape, which has its axis}}
  %r = trv.scan %t along 1 : (tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32):
    trv.yield %a : f32
  }
  return
}

// -----

func.func @f(%t: tensor<8xf32>) {
  // expected-error @below {{must give ('tensor<f32>')}}
  %r = trv.reduce %t along 0 : (tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32):
    trv.yield %a : f32
  }
  return
}

// -----

func.func @f(%t: tensor<8xf32>) {
  // expected-error @below {{needs a region that takes ('f32', 'f32')}}
  %r = trv.reduce %t along 0 : (tensor<8xf32>) -> tensor<f32> {
  ^bb0(%a: f32):
    trv.yield %a : f32
  }
  return
}

// -----

func.func @f(%t: tensor<8xf32>) {
  // expected-error @below {{needs a region that ends in a trv.yield of ('f32')}}
  %r = trv.reduce %t along 0 : (tensor<8xf32>) -> tensor<f32> {
  ^bb0(%a: f32, %b: f32):
    trv.yield %a, %b : f32, f32
  }
  return
}

// -----

// expected-error @below {{trv.arena_bytes must be a count of bytes}}
func.func @f() attributes {trv.arena_bytes = -1} {
  return
}

// -----

func.func @f(%x: f32, %p: i64) {
  // expected-error @below {{needs the name of a commutative operation}}
  trv.accumulate %x into %p by "arith.subf" : f32
  return
}

// -----

func.func @f(%x: f32, %y: f64, %p: i64, %q: i64) {
  // expected-error @below {{needs one or more values of one type}}
  trv.accumulate %x, %y into %p, %q by "arith.addf" : f32, f64
  return
}

// -----

func.func @f(%i: i64, %x: f32, %n: i32) {
  // expected-error @below {{must give the types of its running values}}
  %next = trv.scan_step %x with %n at %i : (f32), (i32) -> f32 {
  ^bb0(%a: f32, %b: f32):
    trv.yield %a : f32
  }
  return
}

// -----

func.func @f(%x: f32, %rows: i64) {
  // expected-error @below {{needs two live counts}}
  trv.dot [1, 4, 4, 4] live %rows lhs {
  ^bb0(%batch: i64, %row: i64, %k: i64):
    trv.yield %x : f32
  } rhs {
  ^bb0(%batch: i64, %k: i64, %column: i64):
    trv.yield %x : f32
  } initial {
  ^bb0(%batch: i64, %row: i64, %column: i64):
    trv.yield %x : f32
  } epilogue {
  ^bb0(%batch: i64, %row: i64, %column: i64, %sum: f32):
    trv.yield
  }
  return
}

// -----

func.func @f(%p: i64, %x: i32) {
  // expected-error @+1 {{has the unknown kind times}}
  %old = trv.atomic_rmw "times" %x into %p "release" : i32
  return
}

// -----

func.func @f(%p: i64, %x: i32) {
  // expected-error @+1 {{has the unknown ordering soon}}
  %old = trv.atomic_rmw "add" %x into %p "soon" : i32
  return
}

// -----

func.func @f(%p: i64, %mask: i1) {
  // expected-error @+1 {{may repeat its region, which can therefore have no effect}}
  %old = trv.atomic_update %p "release" : i16 {
  ^bb0(%seen: i16):
    trv.store %seen to %p if %mask : i16
    trv.yield %seen : i16
  }
  return
}

// -----

func.func @f(%x: i8) -> i32 {
  // expected-error @below {{must give twice the bits of a half}}
  %y = trv.concatenate %x, %x : i8 -> i32
  return %y : i32
}

// -----

func.func @f(%p: i64) {
  %has = trv.has_matrix_unit 256
  scf.if %has {
    // expected-error @below {{takes one plane of one factor, one or two of the other}}
    trv.matrix_product [%p, %p] by [%p, %p] turns %p to %p at %p adds %has
        {side = 4, left_stride = 64, tile_stride = 32, right_stride = 128, sum_stride = 256}
  }
  return
}

// -----

func.func @f(%p: i64) {
  %has = trv.has_matrix_unit 256
  scf.if %has {
  } else {
    // expected-error @below {{must stand behind a test for the matrix unit}}
    trv.matrix_product [%p] by [%p] turns %p to %p at %p adds %has
        {side = 4, left_stride = 64, tile_stride = 32, right_stride = 128, sum_stride = 256}
  }
  return
}

// -----

func.func @f(%p: i64) {
  // expected-error @below {{takes four lines, and one plane or two}}
  trv.weave_lines %p of [%p, %p] to [%p]
  return
}

// -----

func.func @f(%p: i64, %x: f32, %c: i1) {
  // expected-error @below {{can take a pair only as an integer of 16, 32 or 64 bits}}
  trv.store %x to %p if %c {paired} : f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{must stand in a vector loop}}
  %r = trv.estimate_reciprocal %x
  return
}
