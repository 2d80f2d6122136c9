# On Debian: apt-get install g++ make pkg-config libgrpc++-dev libprotobuf-dev protobuf-compiler-grpc
BUILD ?= build
PROTO := ../../proto
STUBS := $(BUILD)/polyseme/v1/polyseme

$(BUILD)/neighbors: neighbors.cc $(PROTO)/polyseme/v1/polyseme.proto
	mkdir -p $(BUILD)
	protoc --proto_path=$(PROTO) --cpp_out=$(BUILD) --grpc_out=$(BUILD) \
		--plugin=protoc-gen-grpc="$$(command -v grpc_cpp_plugin)" polyseme/v1/polyseme.proto
	$(CXX) -std=c++17 $(CXXFLAGS) -I$(BUILD) -o $@ neighbors.cc $(STUBS).pb.cc $(STUBS).grpc.pb.cc \
		$$(pkg-config --cflags --libs grpc++ protobuf)
