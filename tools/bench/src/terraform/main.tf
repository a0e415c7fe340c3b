variable "endpoint" { type = string }
variable "image" { type = string }
variable "nodes" { type = number }

variable "mapped" {
  type        = bool
  description = "Whether each volume comes with its instance, or is made apart and then attached."
}

provider "aws" {
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  endpoints {
    ec2 = var.endpoint
    iam = var.endpoint
    sts = var.endpoint
  }
}

locals {
  zones    = ["us-east-1a", "us-east-1b", "us-east-1c"]
  separate = var.mapped ? 0 : var.nodes
}

data "aws_subnet" "default" {
  count = length(local.zones)
  filter {
    name   = "availability-zone"
    values = [local.zones[count.index]]
  }
}

resource "aws_security_group" "node" {
  name   = "bench-node"
  vpc_id = data.aws_subnet.default[0].vpc_id
}

resource "aws_instance" "node" {
  count                  = var.nodes
  ami                    = var.image
  instance_type          = "m5.large"
  subnet_id              = element(data.aws_subnet.default, count.index).id
  vpc_security_group_ids = [aws_security_group.node.id]
  tags                   = { Name = "bench-node-${count.index + 1}" }

  dynamic "ebs_block_device" {
    for_each = var.mapped ? ["/dev/sdf"] : []
    content {
      device_name = ebs_block_device.value
      volume_size = 20
      volume_type = "gp3"
    }
  }
}

# Its zone is known beforehand, so it does not wait for its instance.
resource "aws_ebs_volume" "data" {
  count             = local.separate
  availability_zone = element(local.zones, count.index)
  size              = 20
  type              = "gp3"
}

resource "aws_volume_attachment" "data" {
  count       = local.separate
  device_name = "/dev/sdf"
  instance_id = aws_instance.node[count.index].id
  volume_id   = aws_ebs_volume.data[count.index].id
}
