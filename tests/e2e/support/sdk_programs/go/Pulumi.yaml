name: kms-go
runtime: go
