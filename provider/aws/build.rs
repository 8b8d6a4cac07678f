fn main() -> Result<(), Box<dyn std::error::Error>> {
    steady_sdk_gen::rust::build("../../schema", "aws")
}
