package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Exclude changes a few records in each transaction, so that other workers go on.
func (w *session) Exclude(ctx context.Context, excluded func(url string, sitemap bool) bool) error {
	const scanned = 5000
	type record struct {
		ID                int64
		URL               string
		Sitemap, Excluded bool
	}
	for after := int64(0); ; {
		var records []record
		err := w.untilAnswered(ctx, func(ctx context.Context) (err error) {
			rows, _ := w.pool.Query(ctx, "SELECT id, url, sitemap, excluded FROM urls WHERE id > $1 AND outcome <> '' ORDER BY id LIMIT $2", after, scanned)
			records, err = pgx.CollectRows(rows, pgx.RowToStructByPos[record])
			return err
		})
		if err != nil || len(records) == 0 {
			return err
		}
		changes := map[bool][]int64{}
		for _, r := range records {
			if after = r.ID; excluded(r.URL, r.Sitemap) != r.Excluded {
				changes[!r.Excluded] = append(changes[!r.Excluded], r.ID)
			}
		}
		for hide, all := range changes {
			for ids := range slices.Chunk(all, pageChunk) {
				if err := w.untilAnswered(ctx, func(ctx context.Context) error { return w.setExcluded(ctx, ids, hide) }); err != nil {
					return err
				}
			}
		}
	}
}

func (w *session) setExcluded(ctx context.Context, ids []int64, hide bool) error {
	defer signal(w.indexed)
	return pgx.BeginFunc(ctx, w.pool, func(tx pgx.Tx) error {
		var batch pgx.Batch
		batch.Queue(lockPages)
		batch.Queue("SELECT set_excluded($1, $2)", ids, hide)
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		buffer := newIndexBuffer(ctx, tx)
		if hide {
			for _, id := range ids {
				buffer.Put(id, nil)
			}
		} else if err := indexStored(ctx, tx, buffer, ids); err != nil {
			return err
		}
		return buffer.Flush()
	})
}
