terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "@VERSION@"
    }
  }
}

# Old providers ignore AWS_ENDPOINT_URL, so each service is named.
provider "aws" {
  region                      = "us-east-1"
  max_retries                 = 3 # on a busy machine the AWS SDK now and then drops its own connection
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true

  endpoints {
    cloudhsm = "@ENDPOINT@"
    ec2      = "@ENDPOINT@"
    elb      = "@ENDPOINT@"
    iam      = "@ENDPOINT@"
    kafka    = "@ENDPOINT@"
    kms      = "@ENDPOINT@"
    ssm      = "@ENDPOINT@"
    sts      = "@ENDPOINT@"
  }
}
