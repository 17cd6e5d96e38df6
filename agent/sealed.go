package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"weblog-agent/internal/disk"
)

// A state file is a line with its version and checksum, then JSON.
const (
	stateVersion = 1
	sealFormat   = "weblog-agent state %d %08x\n"
)

func saveSealed[T any](fsys disk.FS, path string, value T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return disk.Replace(fsys, path, bytes.NewReader(seal(append(body, '\n'))))
}

func seal(body []byte) []byte {
	return append(fmt.Appendf(nil, sealFormat, stateVersion, crc32.ChecksumIEEE(body)), body...)
}

func loadSealed[T any](fsys disk.FS, path string) (value T, err error) {
	data, err := disk.ReadFile(fsys, path)
	if err != nil {
		return value, err
	}
	first, body, _ := bytes.Cut(data, []byte("\n"))
	var version int
	var checksum uint32
	_, err = fmt.Sscanf(string(first)+"\n", sealFormat, &version, &checksum)
	switch {
	case version > stateVersion:
		return value, fmt.Errorf("%s has format version %d, which only a newer weblog-agent reads", path, version)
	case err != nil || checksum != crc32.ChecksumIEEE(body):
		return value, fmt.Errorf("%s is damaged: its checksum does not match", path)
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return value, nil
}
