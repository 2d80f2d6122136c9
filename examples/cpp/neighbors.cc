// Prints a word's neighbors in a context, using nothing of Polyseme but its .proto file.
//
//   make
//   build/neighbors localhost:50051 apple "Apple released new software for its phones"
//
// POLYSEME_API_KEY gives the key, if the server needs one.
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <string>

#include "polyseme/v1/polyseme.grpc.pb.h"

namespace api = polyseme::v1;

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: neighbors ADDRESS WORD [CONTEXT]\n";
    return 2;
  }
  auto stub = api::PolysemeService::NewStub(
      grpc::CreateChannel(argv[1], grpc::InsecureChannelCredentials()));

  api::NeighborsRequest request;
  api::Query* query = request.mutable_query();
  query->add_positive()->set_word(argv[2]);
  query->set_k(5);
  if (argc > 3) query->mutable_context()->set_text(argv[3]);

  grpc::ClientContext call;
  call.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30));
  if (const char* key = std::getenv("POLYSEME_API_KEY")) {
    call.AddMetadata("authorization", std::string("Bearer ") + key);
  }

  api::NeighborsResponse response;
  const grpc::Status status = stub->Neighbors(&call, request, &response);
  if (!status.ok()) {
    std::cerr << "status " << status.error_code() << ": " << status.error_message() << '\n';
    for (const auto& [name, value] : call.GetServerTrailingMetadata()) {
      if (name == "polyseme-suggestion-bin") std::cerr << "suggestion: " << value << '\n';
    }
    return 1;
  }
  std::cout << std::fixed << std::setprecision(6);
  for (const api::ScoredWord& neighbor : response.result().neighbors()) {
    std::cout << neighbor.word() << '\t' << neighbor.score() << '\n';
  }
}
