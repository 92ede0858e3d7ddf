// LLVM's back end and assembler.
#include "Emit/LlvmReleases.h"
#include "triton-riscv/Emit/Emit.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

Expected<std::string> mlir::trv::emitAssembly(Module &module, const Machine &machine) {
  SmallString<0> text;
  raw_svector_ostream out(text);
  {
    legacy::PassManager manager;
    manager.add(new TargetLibraryInfoWrapperPass(module.getTargetTriple()));
    if (machine.backEnd->addPassesToEmitFile(manager, out, nullptr, CodeGenFileType::AssemblyFile))
      return createStringError("this LLVM cannot write assembly for the target");
    manager.run(module);
  }
  if (module.getContext().getDiagHandlerPtr()->HasErrors)
    return createStringError("LLVM could not generate code");
  return std::string(text);
}

Expected<std::string> mlir::trv::assemble(MemoryBufferRef assembly, const Machine &machine) {
  TargetMachine &backEnd = *machine.backEnd;
  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(assembly), SMLoc());
  MCContext context = createContext(backEnd, sources);
  std::unique_ptr<MCObjectFileInfo> sections(
      backEnd.getTarget().createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());

  SmallString<0> object;
  raw_svector_ostream out(object);
  auto streamer = backEnd.createMCStreamer(out, nullptr, CodeGenFileType::ObjectFile, context);
  if (!streamer)
    return streamer.takeError();
  std::unique_ptr<MCAsmParser> parser(
      createMCAsmParser(sources, context, **streamer, referent(backEnd.getMCAsmInfo())));
  std::unique_ptr<MCTargetAsmParser> instructions(createInstructionParser(backEnd, *parser));
  parser->setTargetParser(*instructions);
  if (parser->Run(/*NoInitialTextSection=*/false))
    return createStringError("cannot assemble " + assembly.getBufferIdentifier() + " for " +
                             backEnd.getTargetTriple().str());
  return std::string(object);
}
