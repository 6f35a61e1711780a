package record

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/braid/braid/crawler/internal/fetch"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum tells whether a URL's response has changed, where the server will
// not say. Two CRCs give 64 bits at the speed of memory.
func checksum(r *fetch.Response) int64 {
	header := crc32.ChecksumIEEE(append(fmt.Append(nil, r.Status, r.ContentType, r.Directives), r.Refresh...))
	return int64(crc32.Update(header, crc32.IEEETable, r.Body))<<32 | int64(crc32.Checksum(r.Body, castagnoli))
}

// digest tells different pages apart, so it is one that a site cannot forge.
func digest(parts ...string) int64 {
	hash := sha256.New()
	var buffer [4 << 10]byte // spares a copy of the whole text
	for _, part := range parts {
		for len(part) > 0 {
			n := copy(buffer[:], part)
			hash.Write(buffer[:n])
			part = part[n:]
		}
		hash.Write([]byte{0})
	}
	return int64(binary.BigEndian.Uint64(hash.Sum(buffer[:0])))
}
