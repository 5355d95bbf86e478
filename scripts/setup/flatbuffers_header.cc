// Does what `flatc --cpp --gen-mutable --gen-object-api` does, for one schema.
// The header must come from the same release as the flatbuffers library, and the whole of flatc is slow to compile.
// Usage: flatbuffers_header SCHEMA OUTPUT_FOLDER/
#include <iostream>

#include "flatbuffers/file_manager.h"
#include "flatbuffers/idl.h"
#include "flatbuffers/util.h"
#include "idl_gen_cpp.h"

namespace flatbuffers {
// The generator leaves these to flatc. It calls the last only when asked for gRPC.
void LogCompilerError(const std::string& message) { std::cerr << message << '\n'; }
void LogCompilerWarn(const std::string& message) { std::cerr << message << '\n'; }
bool GenerateCppGRPC(const Parser&, const std::string&, const std::string&) { return false; }
}  // namespace flatbuffers

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const char* schema = arguments[1];
  flatbuffers::RealFileSaver saver;
  flatbuffers::IDLOptions options;
  options.mutable_buffer = true;
  options.generate_object_based_api = true;
  options.file_saver = &saver;

  flatbuffers::Parser parser(options);
  std::string text;
  if (!flatbuffers::LoadFile(schema, false, &text) || !parser.Parse(text.c_str(), nullptr, schema)) {
    std::cerr << "cannot read " << schema << ": " << parser.error_ << '\n';
    return 1;
  }
  std::string name = flatbuffers::StripPath(flatbuffers::StripExtension(schema));
  auto status = flatbuffers::NewCppCodeGenerator()->GenerateCode(parser, arguments[2], name);
  return status == flatbuffers::CodeGenerator::OK ? 0 : 1;
}
