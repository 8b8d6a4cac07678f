name: aws-python
description: An EC2 instance that gets a new role and instance profile, with no sleep
runtime: python
