package bucket
import ("testing";"time";"fmt";"os";"context";"pilaster/internal/s3test")
func TestZZ(t *testing.T){
 t0:=time.Now(); b:=open(t,s3test.NewURL(t)); fmt.Println("start",time.Since(t0))
 c,cancel:=context.WithTimeout(t.Context(),2*time.Second); defer cancel()
 fmt.Println(Write(c,b,"a/1",[]byte("x")),time.Since(t0))
 l,_:=os.ReadFile(s3test.Shared(t).Dir+"/server.log"); os.WriteFile("/tmp/w/store-tmp/weed.log",l,0o644)
}
