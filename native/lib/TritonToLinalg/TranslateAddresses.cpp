// For a kernel on a board, where the host's tensors lie at other addresses than at home.
//
// A pointer holds the board's address, and an integer or a word of memory the host's. The runtime
// (abi.h) translates wherever one becomes the other. So no number has to be recognised as an
// address by its value, and none is changed for looking like one.
#include "Lowering.h"

namespace mlir::trv {

Value translateAddresses(Lowering &b, Value addresses, AddressSpace to) {
  if (!b.translatesAddresses)
    return addresses;
  StringRef function =
      to == AddressSpace::Board ? "triton_riscv_board_address" : "triton_riscv_host_address";
  auto type = LLVM::LLVMFunctionType::get(b.getI64Type(), {b.getI64Type()});
  auto body = [&](ValueRange in) { return Values{b.call(function, type, in)}; };
  return b.elementwise(addresses, body, /*pure=*/false).front();
}

} // namespace mlir::trv
