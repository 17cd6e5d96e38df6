package format

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"weblog-agent/internal/ordered"
	"weblog-agent/internal/table"
)

const (
	blockSize = 512 << 10
	// Rows that are not lines are spooled as: | length u32 | row |
	lengthSize = 4
	// With this in its length, it is not one row but a piece of a table.
	pieceBit = 1 << 31
)

var errSpool = errors.New("its rows in data_dir are damaged")

// beginRow leaves room for the length that endRow puts at start.
func beginRow(dst []byte) (row []byte, start int) { return append(dst, 0, 0, 0, 0), len(dst) }

func endRow(dst []byte, start int) []byte {
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthSize))
	return dst
}

func lengthOf(row []byte) int { return int(binary.LittleEndian.Uint32(row) &^ pieceBit) }

func isPiece(block []byte, start int) bool {
	return binary.LittleEndian.Uint32(block[start-lengthSize:])&pieceBit != 0
}

// rowsOf yields the bounds of each whole row in a block.
func rowsOf(block []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; at+lengthSize <= len(block); {
			start := at + lengthSize
			if at = start + lengthOf(block[at:]); at > len(block) || !yield(start, at) {
				return
			}
		}
	}
}

// blocks reads a spool piece by piece.
type blocks struct {
	Spool
	rows bool // end each block with a row
	at   int64
	err  error
}

// next fills a buffer with the next block, and reports whether there was one.
func (b *blocks) next(ctx context.Context, block *[]byte) bool {
	size := min(blockSize, b.Size-b.at)
	for b.err = ctx.Err(); b.err == nil && size > 0; {
		*block = slices.Grow((*block)[:0], int(size))[:size]
		if _, b.err = io.ReadFull(io.NewSectionReader(b, b.at, size), *block); b.err != nil {
			break
		}
		whole := len(*block)
		if b.rows {
			whole = wholeRows(*block)
		}
		if whole > 0 {
			*block, b.at = (*block)[:whole], b.at+int64(whole)
			return true
		}
		if size >= lengthSize { // one long row
			size = lengthSize + int64(lengthOf(*block))
		}
		if size < lengthSize || size > b.Size-b.at {
			b.err = errSpool
		}
	}
	return false
}

// wholeRows gives the length of the rows that a block has to their end, or of as many as are not too large once decoded.
func wholeRows(block []byte) (length int) {
	plain := 0
	for start, end := range rowsOf(block) {
		if length = end; isPiece(block, start) {
			if plain += table.PlainSize(block[start:end]); plain > blockSize {
				break
			}
		}
	}
	return length
}

// eachBlock works on the blocks on every core, and takes the results in order. Each T is used again.
func eachBlock[T any](ctx context.Context, b *blocks, work func(block []byte, result *T), take func(result *T) error) error {
	type job struct {
		block  []byte
		result T
	}
	ring := ordered.New(ordered.Width(), func() *job { return &job{} }, func(j *job) { work(j.block, &j.result) })
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		defer ring.Close()
		for {
			select {
			case j := <-ring.Free:
				if !b.next(ctx, &j.block) {
					return b.err
				}
				ring.Submit(j)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	g.Go(func() error {
		for j := range ring.Done {
			if err := take(&j.result); err != nil {
				return err
			}
			ring.Recycle(j)
		}
		return nil
	})
	return g.Wait()
}

// packAll writes what pack makes of each block.
func (b *blocks) packAll(ctx context.Context, dst io.Writer, pack func(dst, block []byte) []byte) error {
	return eachBlock(ctx, b, func(block []byte, packed *[]byte) { *packed = pack((*packed)[:0], block) }, func(packed *[]byte) error {
		_, err := dst.Write(*packed)
		return err
	})
}
