# Read by packaging/build, at the top of the project.
name: weblog-agent
version: ${VERSION}
arch: ${GOARCH}
section: admin
maintainer: The weblog-agent authors
license: Apache-2.0
description: |
  Carries logs into HDFS, S3, HBase, Kafka and files, exactly once
  It reads web and application logs, parses and enriches them, and keeps them
  in a durable channel until each destination has them.
umask: 0o022
contents:
  - {src: "${BINARY}", dst: /usr/bin/weblog-agent, expand: true, file_info: {mode: 0o755}}
  - {src: packaging/weblog-agent.service, dst: /usr/lib/systemd/system/weblog-agent.service}
  - {dst: /etc/weblog-agent, type: dir, file_info: {group: weblog-agent, mode: 0o750}}
  - {src: packaging/agent.hcl, dst: /etc/weblog-agent/agent.hcl, type: config|noreplace}
  - {dst: /var/lib/weblog-agent, type: dir, file_info: {owner: weblog-agent, group: weblog-agent, mode: 0o750}}

  - {src: internal/cli/completion/weblog-agent.bash, dst: /usr/share/bash-completion/completions/weblog-agent}
  - {src: internal/cli/completion/weblog-agent.fish, dst: /usr/share/fish/vendor_completions.d/weblog-agent.fish}
  - {src: internal/cli/completion/weblog-agent.zsh, dst: /usr/share/zsh/vendor-completions/_weblog-agent, packager: deb}
  - {src: internal/cli/completion/weblog-agent.zsh, dst: /usr/share/zsh/site-functions/_weblog-agent, packager: rpm}

  - {dst: /usr/share/doc/weblog-agent, type: dir}
  - {src: README.md, dst: /usr/share/doc/weblog-agent/README.md}
  - {src: CONTRIBUTING.md, dst: /usr/share/doc/weblog-agent/CONTRIBUTING.md}
  - {src: LICENSE, dst: /usr/share/doc/weblog-agent/LICENSE}
  - {src: "${LICENSES}", dst: /usr/share/doc/weblog-agent/third-party-licenses.txt, expand: true}
  - {src: CHANGELOG.md, dst: /usr/share/doc/weblog-agent/CHANGELOG.md}
  - {src: docs, dst: /usr/share/doc/weblog-agent/docs, type: tree}
  - {dst: /usr/share/doc/weblog-agent/packaging, type: dir}
  - {src: packaging/alerts.yml, dst: /usr/share/doc/weblog-agent/packaging/alerts.yml}
  - {dst: /usr/share/doc/weblog-agent/conf, type: dir}
  - {dst: /usr/share/doc/weblog-agent/conf/examples, type: dir}
  - {src: conf/examples/*.hcl, dst: /usr/share/doc/weblog-agent/conf/examples/}
  - {src: conf/sample, dst: /usr/share/doc/weblog-agent/conf/sample, type: tree}
scripts:
  preinstall: packaging/preinstall
  postinstall: packaging/postinstall
  preremove: packaging/preremove
  postremove: packaging/postremove
overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [/usr/sbin/useradd]
