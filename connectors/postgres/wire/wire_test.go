package wire

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func frame(dst []byte, m Message) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, m.Kind), uint32(4+len(m.Body))), m.Body...)
}

// reframe reads messages until the reader fails, and writes them out again.
func reframe(input io.Reader) (output []byte) {
	for reader := NewReader(input); reader.Wait() == nil; {
		for m, ok := reader.Next(); ok; m, ok = reader.Next() {
			output = frame(output, m)
		}
	}
	return output
}

func TestMessagesOfAnySizeArriveWhole(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var stream []byte
	for _, size := range []int{0, 1, 100, bufferBytes - 120, 3, bufferBytes, 0, 20 * bufferBytes, 7, 9, 2 * bufferBytes, 1} {
		body := make([]byte, size)
		_, _ = random.Read(body)
		stream = frame(stream, Message{CopyData, body})
	}
	for name, input := range map[string]io.Reader{
		"at once":        bytes.NewReader(stream),
		"by halves":      iotest.HalfReader(bytes.NewReader(stream)),
		"with the error": iotest.DataErrReader(bytes.NewReader(stream)),
		"read ahead":     ReadAhead(t.Context(), iotest.HalfReader(bytes.NewReader(stream)), slabBytes),
	} {
		if !bytes.Equal(reframe(input), stream) {
			t.Errorf("%s: the messages differ", name)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(frame(frame(nil, Message{CopyData, copyHeader}), Message{ErrorResponse, []byte("C42704\x00\x00")}))
	f.Add([]byte("d\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if output := reframe(iotest.OneByteReader(bytes.NewReader(data))); !bytes.HasPrefix(data, output) {
			t.Errorf("read %x from %x", output, data)
		}
		if m := (Message{Body: data}); m.Report() == nil || !bytes.HasSuffix(data, m.Row()) {
			t.Errorf("misread %x", data)
		}
	})
}
