// Runs a float model on the GPU, or on the CPU if there is none.
//
//   mcs RunModel.cs
//   LD_LIBRARY_PATH=/path/to/the/sdk/lib mono RunModel.exe MODEL [OPTION VALUE]...
using System;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;

static class RunModel
{
    const string Lite = "libtensorflowlite_c.so";
    const string Gpu = "libtensorflowlite_gpu_delegate.so";
    const int Float32 = 1;

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    delegate void OnError(string reason);

    [DllImport(Gpu)] static extern IntPtr tflite_plugin_create_delegate(
        string[] keys, string[] values, UIntPtr count, OnError onError);
    [DllImport(Gpu)] static extern void tflite_plugin_destroy_delegate(IntPtr gpu);
    [DllImport(Gpu)] static extern UIntPtr tflite_gpu_delegate_report(
        IntPtr gpu, byte[] buffer, UIntPtr size);

    [DllImport(Lite)] static extern IntPtr TfLiteModelCreateFromFile(string path);
    [DllImport(Lite)] static extern void TfLiteModelDelete(IntPtr model);
    [DllImport(Lite)] static extern IntPtr TfLiteInterpreterOptionsCreate();
    [DllImport(Lite)] static extern void TfLiteInterpreterOptionsAddDelegate(IntPtr options, IntPtr gpu);
    [DllImport(Lite)] static extern void TfLiteInterpreterOptionsDelete(IntPtr options);
    [DllImport(Lite)] static extern IntPtr TfLiteInterpreterCreate(IntPtr model, IntPtr options);
    [DllImport(Lite)] static extern void TfLiteInterpreterDelete(IntPtr interpreter);
    [DllImport(Lite)] static extern int TfLiteInterpreterAllocateTensors(IntPtr interpreter);
    [DllImport(Lite)] static extern int TfLiteInterpreterInvoke(IntPtr interpreter);
    [DllImport(Lite)] static extern IntPtr TfLiteInterpreterGetInputTensor(IntPtr interpreter, int index);
    [DllImport(Lite)] static extern IntPtr TfLiteInterpreterGetOutputTensor(IntPtr interpreter, int index);
    [DllImport(Lite)] static extern int TfLiteTensorType(IntPtr tensor);
    [DllImport(Lite)] static extern UIntPtr TfLiteTensorByteSize(IntPtr tensor);
    [DllImport(Lite)] static extern IntPtr TfLiteTensorData(IntPtr tensor);

    static int Run(IntPtr interpreter)
    {
        if (TfLiteInterpreterAllocateTensors(interpreter) != 0) return 1;
        IntPtr input = TfLiteInterpreterGetInputTensor(interpreter, 0);
        IntPtr output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
        if (TfLiteTensorType(input) != Float32 || TfLiteTensorType(output) != Float32)
        {
            Console.Error.WriteLine("This example takes only float models.");
            return 1;
        }

        // Your own data goes here.
        float[] values = Enumerable.Repeat(0.5f, (int)TfLiteTensorByteSize(input) / 4).ToArray();
        Marshal.Copy(values, 0, TfLiteTensorData(input), values.Length);
        if (TfLiteInterpreterInvoke(interpreter) != 0) return 1;

        var results = new float[(int)TfLiteTensorByteSize(output) / 4];
        Marshal.Copy(TfLiteTensorData(output), results, 0, results.Length);
        Console.WriteLine("largest output: {0:F6}", results.Max());
        return 0;
    }

    static int Main(string[] args)
    {
        if (args.Length % 2 == 0)
        {
            Console.Error.WriteLine("Usage: RunModel MODEL [OPTION VALUE]...");
            return 2;
        }
        IntPtr model = TfLiteModelCreateFromFile(args[0]);
        if (model == IntPtr.Zero) return 1;

        string[] keys = args.Skip(1).Where((_, i) => i % 2 == 0).ToArray();
        string[] values = args.Skip(1).Where((_, i) => i % 2 == 1).ToArray();
        IntPtr gpu = tflite_plugin_create_delegate(
            keys, values, (UIntPtr)keys.Length,
            reason => Console.Error.WriteLine(reason + "\nUsing the CPU."));

        IntPtr options = TfLiteInterpreterOptionsCreate();
        if (gpu != IntPtr.Zero) TfLiteInterpreterOptionsAddDelegate(options, gpu);
        IntPtr interpreter = TfLiteInterpreterCreate(model, options);
        int status = interpreter == IntPtr.Zero ? 1 : Run(interpreter);

        if (gpu != IntPtr.Zero)
        {
            var report = new byte[(int)tflite_gpu_delegate_report(gpu, null, UIntPtr.Zero) + 1];
            tflite_gpu_delegate_report(gpu, report, (UIntPtr)report.Length);
            Console.WriteLine(Encoding.UTF8.GetString(report, 0, report.Length - 1));
        }
        TfLiteInterpreterDelete(interpreter);
        TfLiteInterpreterOptionsDelete(options);
        tflite_plugin_destroy_delegate(gpu);
        TfLiteModelDelete(model);
        return status;
    }
}
