# Recipe "Live visitors", on each web server: Apache's piped log into Kafka. live-visitors.hcl reads it.
#
#   CustomLog "|/usr/bin/weblog-agent -f /etc/weblog-agent/live-visitors-httpd.hcl" visitors

source "stdin" "httpd" {}

sink "kafka" "access-log" {
  brokers = ["localhost:9092"]
  topic   = "access-log"
}
