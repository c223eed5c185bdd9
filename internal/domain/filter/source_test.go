package filter

import (
	"encoding/json/v2"
	"runtime"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

func TestSource_SameText_IsCompiledOnceAndFreedWhenUnreachable(t *testing.T) {
	const text = `{"path":"a","in":[1.50,null,"x"]}`
	var first, second Source
	testutil.RequireNoError(t, json.Unmarshal([]byte(text), &first))
	testutil.RequireNoError(t, json.Unmarshal([]byte(text), &second))
	testutil.AssertEqual(t, "compiled filter", testutil.RequireValue(second.CompileFilter())(t), testutil.RequireValue(first.CompileFilter())(t))
	reencoded := testutil.RequireValue(NewSource(*first.GetDefinition()))(t)
	testutil.AssertEqual(t, "source of the definition", reencoded, first)
	testutil.AssertEqual(t, "JSON", string(testutil.RequireValue(json.Marshal(reencoded))(t)), text)

	testutil.WaitUntil(t, "the source is collected", func() bool {
		runtime.GC()
		sourcesMutex.Lock()
		defer sourcesMutex.Unlock()
		return len(sourcesByDigest) == 0
	})
}
