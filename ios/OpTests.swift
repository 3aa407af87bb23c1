import TfliteOpRunner
import XCTest

/// Runs the zips in the test bundle's `cases` folder on the TensorFlowLiteC that the bundle links.
/// The variable `RUNNER_FLAGS` holds more flags, with spaces between them.
final class OpTests: XCTestCase {
  func testOps() throws {
    let cases = try XCTUnwrap(
      Bundle(for: OpTests.self).url(forResource: "cases", withExtension: nil),
      "the test bundle has no cases folder; add one as a folder reference")
    let flags = ProcessInfo.processInfo.environment["RUNNER_FLAGS"] ?? ""
    let (status, lines) = runCases([cases.path] + flags.split(separator: " ").map { String($0) })

    let results = XCTAttachment(data: Data(lines.map { $0 + "\n" }.joined().utf8))
    results.name = "results.jsonl"
    results.lifetime = .keepAlways
    add(results)

    // Failures are recorded after the run, since XCTest may throw one through whoever called it.
    let events = try lines.map { try JSONDecoder().decode(Event.self, from: Data($0.utf8)) }
    for event in events where event.fails_run == true {
      let words = [event.suite, event.name, event.verdict, event.outcome, event.message]
      XCTFail(words.compactMap { $0 }.joined(separator: ": "))
    }
    let reasons = events.compactMap { $0.text ?? $0.reason }.joined(separator: "\n")
    XCTAssertEqual(status, 0, "the runner's exit status. \(reasons)")
  }
}

/// The fields that are read here, of any kind of event.
private struct Event: Decodable {
  let suite: String?
  let name: String?
  let outcome: String?
  let verdict: String?
  let fails_run: Bool?
  let message: String?
  let text: String?
  let reason: String?
}

private final class Transcript {
  var lines: [String] = []
}

private func runCases(_ arguments: [String]) -> (status: Int32, lines: [String]) {
  let copies: [UnsafeMutablePointer<CChar>?] = arguments.map { strdup($0) }
  defer { copies.forEach { free($0) } }
  let pointers: [UnsafePointer<CChar>?] = copies.map { copy in copy.map { UnsafePointer($0) } }

  let onEvent: TfliteOpRunnerOnEvent = { context, json in
    guard let context = context, let json = json else { return }
    let line = String(cString: json)
    // Unbuffered, so that after a crash the log ends with the case that was running.
    FileHandle.standardError.write(Data((line + "\n").utf8))
    Unmanaged<Transcript>.fromOpaque(context).takeUnretainedValue().lines.append(line)
  }
  let transcript = Transcript()
  let context = Unmanaged.passUnretained(transcript).toOpaque()
  let status = tflite_op_runner_run(Int32(pointers.count), pointers, onEvent, context)
  return (status, transcript.lines)
}
