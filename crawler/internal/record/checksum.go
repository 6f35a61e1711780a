package record

import (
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
