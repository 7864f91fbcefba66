import com.sun.net.httpserver.HttpServer;
import edu.stanford.nlp.pipeline.StanfordCoreNLPServer;
import edu.stanford.nlp.util.ArgumentParser;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.util.Properties;
import java.util.concurrent.Executors;

/** CoreNLP's server for one user on 127.0.0.1. Its own main method listens on every interface. */
public class LoopbackServer extends StanfordCoreNLPServer {
  private static final int TIMEOUT_MILLISECONDS = 600_000;

  private LoopbackServer() throws IOException {
    super(0, TIMEOUT_MILLISECONDS, false);
    quiet = true;
  }

  private int listen(String secret) throws IOException {
    HttpServer http = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    // A request can name files for CoreNLP to load, so the machine's other users must not send any.
    String path = "/" + secret;
    http.createContext(path, new CoreNLPHandler(new Properties(), any -> true, done -> {}, null, path));
    http.setExecutor(Executors.newCachedThreadPool());
    http.start();
    return http.getAddress().getPort();
  }

  public static void main(String[] arguments) throws IOException {
    ArgumentParser.threads = Runtime.getRuntime().availableProcessors();
    System.out.println(new LoopbackServer().listen(System.getenv("VISCOREF_CORENLP_SECRET")));
    // The input ends when the parent does, however that ends.
    System.in.transferTo(OutputStream.nullOutputStream());
    System.exit(0);
  }
}
